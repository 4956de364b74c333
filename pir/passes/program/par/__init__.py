"""Giving loops their `par`: the pass, the test that it is safe, and sums into arrays."""
