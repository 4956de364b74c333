"""Compiler passes, one per file, in a folder for each stage. `pipeline` orders them."""
