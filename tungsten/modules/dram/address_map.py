"""Finds the channel, bank and row of an address."""

from tungsten.arch import BURST_BYTES, DramSpec
from tungsten.modules.dram.burst import Burst
from tungsten.runtime import native


def scramble(value: int) -> int:
    """Sixteen bits, each of which depends on all the bits of a 32-bit value."""
    value = native.wrap(value * 0x2C1B3C6D)
    value = native.wrap((value ^ (value >> 15)) * 0x297A2D39)
    return value >> 16


class AddressMap:
    """Cuts a block's number into the fields of `mapping`.

    When hashed, the channel, the bank group and the bank are each turned by a hash of the bits
    above them. That is still one to one, and a run of blocks still visits them evenly, but no
    stride and no distance between two arrays keeps meeting the same one.
    """

    def __init__(self, dram: DramSpec) -> None:
        self.channels = dram.channels
        self.hashed = True
        self.channel_shift = self.group_shift = self.bank_shift = 0
        self.rank_shift = self.row_shift = 0
        self.group_bits = self.bank_bits = self.rank_bits = 0
        device = dram.device
        if device is None:
            return
        self.hashed = device.hashed
        sizes = {
            "column": device.row_bytes // BURST_BYTES,
            "bank_group": device.bank_groups,
            "bank": device.banks_per_group,
            "rank": device.ranks,
        }
        # There may be any number of channels, so that field is divided out and takes no bits.
        bits = {field: sizes.get(field, 1).bit_length() - 1 for field in device.mapping}
        shifts, below = {}, 0
        for field in device.mapping:
            shifts[field] = below
            below += bits[field]
        self.channel_shift, self.row_shift = shifts["channel"], shifts["row"]
        self.group_shift, self.group_bits = shifts["bank_group"], bits["bank_group"]
        self.bank_shift, self.bank_bits = shifts["bank"], bits["bank"]
        self.rank_shift, self.rank_bits = shifts["rank"], bits["rank"]

    def locate(self, burst: Burst) -> None:
        """Sets a burst's channel, bank and row from its block."""
        channel = burst.block >> self.channel_shift
        above = channel // self.channels
        if self.hashed:
            channel += scramble(above)
        burst.channel = channel % self.channels
        local = above << self.channel_shift | burst.block & native.low_bits(self.channel_shift)
        rank = (local >> self.rank_shift) & native.low_bits(self.rank_bits)
        group = self.spread(local, self.group_shift, self.group_bits)
        bank = self.spread(local, self.bank_shift, self.bank_bits)
        burst.bank = (rank << self.group_bits | group) << self.bank_bits | bank
        burst.row = local >> self.row_shift

    def spread(self, local: int, shift: int, bits: int) -> int:
        field = local >> shift
        if self.hashed:
            field += scramble(field >> bits)
        return field & native.low_bits(bits)
