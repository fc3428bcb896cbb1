"""Exact decision-making under uncertainty."""
