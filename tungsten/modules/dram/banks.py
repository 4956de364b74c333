"""The banks of one channel, and JEDEC's rules for when each may take a command.

A command moves on the earliest clocks of the commands that it holds up, so nothing counts down.
"""

from tungsten.arch import DramDevice
from tungsten.runtime import native

CLOSED = -1
WINDOW = 4  # the activations that a rank may have in tFAW


class Group:
    """The earliest clocks that the buses and the rank allow to any bank of a bank group."""

    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.activate_at = 0
        self.read_at = 0
        self.write_at = 0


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
        self.column_gap_s, self.column_gap_l = max(burst, timing.tccd_s), max(burst, timing.tccd_l)
        self.read_to_write = self.read_clocks - timing.cwl + timing.trtrs
        self.write_to_read_s = self.write_clocks + timing.twtr_s
        self.write_to_read_l = self.write_clocks + timing.twtr_l
        self.rank_read_to_read = burst + timing.trtrs
        self.rank_write_to_write = burst
        self.rank_write_to_read = self.write_clocks + timing.trtrs - timing.cl

        self.owned: list[object] = []
        self.windows = native.new_ints(self.owned, WINDOW * device.ranks)  # when each ends
        self.activations = native.new_ints(self.owned, device.ranks)
        self.refreshes = 0  # the ranks take turns
        self.refresh_at = self.trefi // self.ranks if self.trefi else native.NEVER

    def activate(self, bank: Bank, row: int, clock: int) -> None:
        bank.row = row
        bank.accesses = 0
        bank.column_at = clock + self.trcd
        bank.precharge_at = clock + self.tras
        rank = bank.group.rank
        self.windows[WINDOW * rank + self.activations[rank] % WINDOW] = clock + self.tfaw
        self.activations[rank] += 1
        window = self.windows[WINDOW * rank + self.activations[rank] % WINDOW]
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
        for group in self.groups:
            if group is bank.group:
                gap = self.column_gap_l
            elif group.rank == bank.group.rank:
                gap = self.column_gap_s
            else:
                gap = self.rank_read_to_read
            group.read_at = max(group.read_at, clock + gap)
            group.write_at = max(group.write_at, clock + self.read_to_write)
        return clock + self.read_clocks

    def write(self, bank: Bank, clock: int) -> int:
        """Gives the clock at which the data ends."""
        bank.accesses += 1
        bank.precharge_at = max(bank.precharge_at, clock + self.write_to_precharge)
        for group in self.groups:
            if group is bank.group:
                gap, turn = self.column_gap_l, self.write_to_read_l
            elif group.rank == bank.group.rank:
                gap, turn = self.column_gap_s, self.write_to_read_s
            else:
                gap, turn = self.rank_write_to_write, self.rank_write_to_read
            group.write_at = max(group.write_at, clock + gap)
            group.read_at = max(group.read_at, clock + turn)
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
