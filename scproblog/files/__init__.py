"""Users' files: what kind an input is, and outputs that lose nothing."""

from scproblog.files.kinds import Family, Kind, StrPath, kind_of, refuse_other_kinds
from scproblog.files.outputs import check_outputs, replacing, same_file

__all__ = [
    "Family",
    "Kind",
    "StrPath",
    "check_outputs",
    "kind_of",
    "refuse_other_kinds",
    "replacing",
    "same_file",
]
