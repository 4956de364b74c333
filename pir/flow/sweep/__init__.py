"""Sweeps: one app at many points of a grid, on Dask."""
