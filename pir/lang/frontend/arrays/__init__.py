"""Stages statements on whole arrays. Each operation makes a nest, and the passes fuse them."""
