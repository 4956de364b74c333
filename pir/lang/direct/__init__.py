"""The direct call: runs a kernel's own lines in Python, with the chip's number types."""
