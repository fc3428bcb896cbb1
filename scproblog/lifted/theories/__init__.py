"""First-order theories with two variables, in the files of the WFOMC tool."""

from scproblog.lifted.theories.theory import ModelCount, Theory

__all__ = ["ModelCount", "Theory"]
