"""Spreads a nest over the chip: tiles, operands staged in scratchpads, and a block of copies."""
