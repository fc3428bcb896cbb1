"""Output files that are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scproblog.errors import InputError, Location

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.urandom(4).hex()}-{target.name}")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write the file ({error.strerror or error}); choose another path",
            Location(os.fspath(path)),
        ) from error
