"""The Python modelling API: state a problem by name, solve it under limits, read the result."""

from scproblog.modelling.criteria import Criterion, cvar, maximum, minimum
from scproblog.modelling.expressions import (
    Comparison,
    Expression,
    Literal,
    LiteralArray,
    WholeNumber,
)
from scproblog.modelling.model import Model
from scproblog.modelling.result import ConstraintValue, Result

__all__ = [
    "Comparison",
    "ConstraintValue",
    "Criterion",
    "Expression",
    "Literal",
    "LiteralArray",
    "Model",
    "Result",
    "WholeNumber",
    "cvar",
    "maximum",
    "minimum",
]
