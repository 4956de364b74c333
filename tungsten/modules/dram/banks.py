"""The banks of one channel, and JEDEC's rules for when each may take a command.

A command moves on the earliest clocks of the commands that it holds up, so nothing counts down.
"""

import itertools

from tungsten.arch import DramDevice
from tungsten.runtime import native
from tungsten.runtime.native import Ints

CLOSED = -1
FAW_COUNT = 4  # the activations that a rank may have in tFAW


class Group:
    """The earliest clocks that the buses and the rank allow to any bank of a bank group."""

    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.activate_at = 0
        self.read_at = 0
        self.write_at = 0
        self.next: Group | None = None

    def hold_columns(self, issuer: "Group", clock: int, reads: Ints, writes: Ints) -> None:
        """Applies a column command of `issuer` to this group, and to those chained after it."""
        distance = 0 if self is issuer else 1 if self.rank == issuer.rank else 2
        self.read_at = max(self.read_at, clock + reads[distance])
        self.write_at = max(self.write_at, clock + writes[distance])
        if self.next is not None:
            self.next.hold_columns(issuer, clock, reads, writes)


class Bank:
    def __init__(self, group: Group) -> None:
        self.group = group
        self.row = CLOSED
        self.accesses = 0  # since the row was opened
        self.activate_at = 0
        self.column_at = 0
        self.precharge_at = 0


class Banks:
    """All times are in DRAM clocks."""

    def __init__(self, device: DramDevice) -> None:
        timing, burst = device.timing, device.burst_clocks
        self.ranks = device.ranks
        self.groups = [
            Group(rank) for rank in range(device.ranks) for _ in range(device.bank_groups)
        ]
        self.banks = [Bank(group) for group in self.groups for _ in range(device.banks_per_group)]

        self.trcd, self.trp, self.tras = timing.trcd, timing.trp, timing.tras
        self.trrd_s, self.trrd_l, self.tfaw = timing.trrd_s, timing.trrd_l, timing.tfaw
        self.trtp, self.trfc, self.trefi = timing.trtp, timing.trfc, timing.trefi
        self.read_clocks = timing.cl + burst  # from a command to the end of its data
        self.write_clocks = timing.cwl + burst
        self.write_to_precharge = self.write_clocks + timing.twr
        self.first_group = self.groups[0]
        for group, following in itertools.pairwise(self.groups):
            group.next = following

        # The clocks between column commands: in one group, in one rank, and in two ranks.
        self.owned: list[object] = []
        near, far = max(burst, timing.tccd_l), max(burst, timing.tccd_s)
        self.read_to_read = self.gaps(near, far, burst + timing.trtrs)
        self.write_to_write = self.gaps(near, far, burst)
        turn = self.read_clocks - timing.cwl + timing.trtrs
        self.read_to_write = self.gaps(turn, turn, turn)
        end = self.write_clocks
        self.write_to_read = self.gaps(
            end + timing.twtr_l, end + timing.twtr_s, end + timing.trtrs - timing.cl
        )

        self.windows = native.new_ints(self.owned, FAW_COUNT * device.ranks)  # when each ends
        self.activations = native.new_ints(self.owned, device.ranks)
        self.refreshes = 0  # the ranks take turns
        self.refresh_at = self.trefi // self.ranks if self.trefi else native.NEVER

    def gaps(self, in_group: int, in_rank: int, between_ranks: int) -> Ints:
        gaps = native.new_ints(self.owned, 3)
        gaps[0], gaps[1], gaps[2] = in_group, in_rank, between_ranks
        return gaps

    def activate(self, bank: Bank, row: int, clock: int) -> None:
        bank.row = row
        bank.accesses = 0
        bank.column_at = clock + self.trcd
        bank.precharge_at = clock + self.tras
        rank = bank.group.rank
        self.windows[FAW_COUNT * rank + self.activations[rank] % FAW_COUNT] = clock + self.tfaw
        self.activations[rank] += 1
        window = self.windows[FAW_COUNT * rank + self.activations[rank] % FAW_COUNT]
        for group in self.groups:
            if group.rank == rank:
                gap = self.trrd_l if group is bank.group else self.trrd_s
                group.activate_at = max(group.activate_at, clock + gap, window)

    def precharge(self, bank: Bank, clock: int) -> None:
        bank.row = CLOSED
        bank.activate_at = clock + self.trp

    def read(self, bank: Bank, clock: int) -> int:
        """Gives the clock at which the data ends."""
        bank.accesses += 1
        bank.precharge_at = max(bank.precharge_at, clock + self.trtp)
        self.first_group.hold_columns(bank.group, clock, self.read_to_read, self.read_to_write)
        return clock + self.read_clocks

    def write(self, bank: Bank, clock: int) -> int:
        """Gives the clock at which the data ends."""
        bank.accesses += 1
        bank.precharge_at = max(bank.precharge_at, clock + self.write_to_precharge)
        self.first_group.hold_columns(bank.group, clock, self.write_to_read, self.write_to_write)
        return clock + self.write_clocks

    def catch_up(self, clock: int) -> None:
        """Performs, as of the clocks at which they fell due, the refreshes due by this one."""
        while self.refresh_at <= clock:
            self.refresh(self.refreshes % self.ranks, self.refresh_at)
            self.refreshes += 1
            if self.refreshes % self.ranks == 0:  # idle rounds before the last leave no trace
                self.refreshes += max(0, (clock - self.refresh_at) // self.trefi - 1) * self.ranks
            self.refresh_at = (self.refreshes + 1) * self.trefi // self.ranks

    def refresh(self, rank: int, due: int) -> None:
        start = due
        for bank in self.banks:
            if bank.group.rank == rank:
                if bank.row != CLOSED:
                    self.precharge(bank, max(due, bank.precharge_at))
                start = max(start, bank.activate_at)
        for bank in self.banks:
            if bank.group.rank == rank:
                bank.activate_at = start + self.trfc
