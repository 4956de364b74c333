"""Passes that simplify the program and give loops their `par`."""
