"""Overlapping the nests that work on each row of an array alone."""
