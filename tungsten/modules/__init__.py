"""The simulated hardware, one kind of module per file."""
