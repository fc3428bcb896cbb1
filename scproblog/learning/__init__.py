"""Fits the probabilities that a program marks with `t(...)` to observations."""

from scproblog.learning.fit import learn
from scproblog.learning.learned import Learned, LearnedProbability

__all__ = ["Learned", "LearnedProbability", "learn"]
