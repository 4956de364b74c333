"""Placement, routing, and the checker that holds their result to the chip."""

import tungsten  # noqa: F401  (its loader also chooses between our compiled and source forms)
