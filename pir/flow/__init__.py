"""From a kernel to a checked result. `api` and `design` are what users call."""
