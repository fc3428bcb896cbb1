"""Writes fitted probabilities into a program's text."""

from collections.abc import Sequence

import numpy as np

from scproblog.errors import InputError, Location
from scproblog.files import identity, with_loaded_files
from scproblog.language import Parameter, read_source
from scproblog.language.source import Source
from scproblog.learning.learned import UNDETERMINED, LearnedProbability


def require_rewritable(sources: Sequence[Source], parameters: Sequence[Parameter]) -> None:
    """The given files become one text, and those that they load stay as they are."""
    names = [source.name for source in sources]
    if not parameters:
        cause = "there is nothing to learn; write t(_):: or t(0.3):: in place of a probability"
        raise InputError(cause, Location(names[0]))
    for parameter in parameters:
        if parameter.file not in names:
            raise InputError(
                f"only {', '.join(names)} is written back; move the clause of {parameter.name} "
                "there, or name its file in the command and drop the consult",
                read_source(parameter.file).locate(parameter.start),
            )
    loaded = [identity(file) for name in names for file in with_loaded_files(name)]
    for name in names:
        if loaded.count(identity(name)) > 1:
            cause = "the file is named twice, or also consulted, and would be written back twice"
            raise InputError(f"{cause}; name it once", Location(name))


def rewritten(
    source: Source, parameters: Sequence[Parameter], fitted: Sequence[LearnedProbability]
) -> Source:
    own = [pair for pair in zip(parameters, fitted, strict=True) if pair[0].file == source.name]
    edits = [
        (parameter.start, parameter.end, _number(value.probability))
        for parameter, value in own
        if value.probability is not None
    ]
    text = _edited(source.text, edits)
    if doubtful := [value.name for _, value in own if value.reason == UNDETERMINED]:
        lines = [f"Not learned, since {UNDETERMINED}:", *doubtful]
        text += "\n" + "".join(f"% {' '.join(line.split())}\n" for line in lines)
    return Source(text, source.name, source.directory)


def _number(probability: float) -> str:
    return np.format_float_positional(probability, trim="0")


def _edited(text: str, edits: Sequence[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
