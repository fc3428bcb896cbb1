"""Bayesian networks, compiled to circuits, and influence diagrams, restated as models."""

from scproblog.bayes.influence import read_influence_diagram
from scproblog.bayes.network import BayesianNetwork

__all__ = ["BayesianNetwork", "read_influence_diagram"]
