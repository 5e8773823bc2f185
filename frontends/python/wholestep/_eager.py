"""When an operation outside any program is worth compiling."""

from collections.abc import Callable
from typing import TypeVar

from ._program import always_compiled

Result = TypeVar("Result")

# The interpreter takes about as long over so many operations as the compiler does over a small program.
_MOST_INTERPRETED = 5_000_000


def compiled_if_large(operations: float, work: Callable[[], Result]) -> Result:
    """For work whose cost is roughly known, and grows faster than the size of its operands."""
    result: Result = always_compiled(work) if operations > _MOST_INTERPRETED else work()
    return result
