"""NumPy's functions on whole arrays, written in the kernel language on a few `primitives`.

The front end inlines them, and blames the caller's line for all that they do. The direct call runs
NumPy itself, and so stays an independent reference.
"""

from pir.lang.arrays import elementwise, making, products, rearranging, reductions, statistics

__all__ = ["elementwise", "making", "products", "rearranging", "reductions", "statistics"]
