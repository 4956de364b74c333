"""Passes that cut the program into contexts, and order them with tokens."""
