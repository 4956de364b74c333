"""Cuts a program into sections, which take the chip in turn."""
