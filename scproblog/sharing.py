"""Large arrays in memory that a worker maps, so that the two processes hold them once."""

import mmap
import os
import pickle
import weakref
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import numpy as np

Array = TypeVar("Array", bound="np.ndarray")

# Sharing takes a new worker, which only a very large program repays.
LEAST_BYTES = 20_000_000


class Segment(mmap.mmap):
    """An anonymous file. A worker inherits its descriptor."""

    descriptor: int


segments: "weakref.WeakSet[Segment]" = weakref.WeakSet()


def shared(array: Array) -> Array:
    """The flat array itself or, if it is large, a copy that must not be changed."""
    if array.nbytes < LEAST_BYTES or not hasattr(os, "memfd_create"):
        return array
    descriptor = os.memfd_create("scproblog")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(array.data)
    segment = Segment(descriptor, 0, access=mmap.ACCESS_COPY)
    segment.descriptor = descriptor
    weakref.finalize(segment, os.close, descriptor)
    segments.add(segment)
    return type(array)(array.shape, array.dtype, segment)


class SharingPickler(pickle.Pickler):
    """Sends an array by the descriptor of its segment, if the reader has inherited that."""

    inherited: "weakref.WeakSet[Segment]"

    def reducer_override(self, value: Any) -> Any:
        if type(value).__name__ != "ndarray" or not isinstance(segment := value.base, Segment):
            return NotImplemented
        if segment not in self.inherited or value.nbytes != len(segment):
            return NotImplemented
        segment.madvise(mmap.MADV_DONTNEED)  # its pages now count for the reader alone
        return _mapped, (type(value), value.shape, value.dtype, segment.descriptor)


def _mapped(kind: type[Array], shape: tuple[int, ...], dtype: "np.dtype", descriptor: int) -> Array:
    return kind(shape, dtype, mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))


def release_free_memory() -> None:
    """The GNU C library keeps what a large job has freed, unless it is asked for it."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
