"""Sweeps: apps at many points of a grid, on Dask."""
