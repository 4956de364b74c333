"""Compiler passes, one per file. `pipeline` orders them."""
