"""The kernel language: what kernels import, the front end, and the direct call."""
