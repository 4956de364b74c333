"""Placement, routing, and the checker that holds their result to the chip."""
