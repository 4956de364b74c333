"""Predicts how long a design takes, and what it needs. No prediction is ever a reported count."""
