#!/usr/bin/env python3
"""Draws the last run on the graph."""

from launcher import launch

launch("annotate")
