"""What the library raises."""

import zlib


class Error(Exception):
    """The base of all that wholestep raises. The message names the cause."""


class InputError(Error, ValueError):
    """A deck, file, option or size that cannot be used."""


class DeviceError(InputError):
    """A GPU that cannot take a program: it is busy or has too little memory, or a library for it is missing."""


class ModelError(Error, ValueError):
    """A mistake in a model, such as shapes that do not match."""


class SolveError(Error, ArithmeticError):
    """A solve that ended short of its tolerance, or an adaptive integration short of its end."""

    def __init__(self, message: str, residual: float = 0.0, iterations: int = 0, step: int | None = None) -> None:
        super().__init__(message)
        self.residual = residual
        """Relative to the right-hand side."""
        self.iterations = iterations
        self.step = step
        """Of the outermost loop, counted from 1."""


class Interrupted(Error):
    """A workflow was stopped before it had a result. The message says what was kept."""


_requirements: dict[int, str] = {}


def number_of_requirement(message: str) -> int:
    """Compiled code knows a message by a number, which is the same in every process so that the code can be cached."""
    number = zlib.crc32(message.encode(errors="replace")) >> 1
    _requirements[number] = message
    return number


def unmet_requirement(number: int) -> ModelError:
    return ModelError(_requirements.get(number, f"requirement {number} of the model is not met"))
