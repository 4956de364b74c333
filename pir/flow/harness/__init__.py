"""What `bin/test` and `bin/log` stand on: apps, their checks, and their rows of results."""
