"""Kernels that are written once and run in the interpreter until Numba pays for itself."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

# About as many interpreted steps as importing Numba and loading a cached kernel cost.
BREAK_EVEN_STEPS = 600_000
# Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}


class Kernel:
    """Decorates a self-contained function that Numba can compile."""

    _interpreted_steps = 0.0

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        import numba

        Kernel._interpreted_steps = BREAK_EVEN_STEPS
        return numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH)(self.function)

    @staticmethod
    def pays_off(steps: float) -> bool:
        """Count `steps` of upcoming work; true once the process has done enough to load Numba."""
        Kernel._interpreted_steps += steps
        return Kernel._interpreted_steps >= BREAK_EVEN_STEPS

    def for_steps(self, steps: float) -> Callable[..., Any]:
        """The faster way to run about `steps` passes of the innermost loop."""
        return self.compiled if self.pays_off(steps) else self.function
