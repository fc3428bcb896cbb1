"""Arithmetic circuits as flat arrays, and their evaluation in any semiring."""
