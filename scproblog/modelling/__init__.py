"""The Python modelling API: state a problem by name, solve it under limits, read the result."""

from scproblog.modelling.expressions import Comparison, Expression, Literal, LiteralArray
from scproblog.modelling.model import Model
from scproblog.modelling.result import ConstraintValue, Result

__all__ = [
    "Comparison",
    "ConstraintValue",
    "Expression",
    "Literal",
    "LiteralArray",
    "Model",
    "Result",
]
