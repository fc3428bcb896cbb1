"""A task as one sparse mixed-integer model, which any solver or file format can take."""

from scproblog.linear.encoding import encode
from scproblog.linear.formats import write_task
from scproblog.linear.model import LinearModel

__all__ = ["LinearModel", "encode", "write_task"]
