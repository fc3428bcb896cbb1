"""Bayesian networks, compiled to circuits, and influence diagrams, restated as models."""

from scproblog.bayes.influence import read_influence_diagram
from scproblog.bayes.network import BayesianNetwork
from scproblog.bayes.requests import most_probable_states, read_model

__all__ = ["BayesianNetwork", "most_probable_states", "read_influence_diagram", "read_model"]
