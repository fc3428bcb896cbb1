"""Fits the probabilities that a program marks with `t(...)` to a table of observations."""

from scproblog.learning.fit import Learned, LearnedProbability, learn

__all__ = ["Learned", "LearnedProbability", "learn"]
