"""Questions other than "what is best": how likely, why, and what it hinges on."""

from scproblog.circuit.semirings import Semiring
from scproblog.inference.answers import Marginals, Totals
from scproblog.inference.assignment import Assignment, most_probable_queries
from scproblog.inference.explaining import explain
from scproblog.inference.explanation import Explanation
from scproblog.inference.once import infer
from scproblog.inference.question import AllDecisions
from scproblog.inference.reusable import Inference
from scproblog.modelling.world import World

__all__ = [
    "AllDecisions",
    "Assignment",
    "Explanation",
    "Inference",
    "Marginals",
    "Semiring",
    "Totals",
    "World",
    "explain",
    "infer",
    "most_probable_queries",
]
