"""The program as contexts that streams and tokens join."""
