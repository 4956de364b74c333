"""Passes that decide where data lies, how it is reached, and in what order."""
