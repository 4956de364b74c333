"""What can be learnt from a program without changing it."""
