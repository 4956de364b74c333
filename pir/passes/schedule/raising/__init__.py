"""Turns plain loops into nests, for the switch `auto`."""
