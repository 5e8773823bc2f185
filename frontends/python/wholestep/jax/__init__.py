"""JAX code through this compiler, and this compiler's functions inside JAX."""

from . import (  # noqa: F401
    _composed,
    _control,
    _derivatives,
    _elementwise,
    _indexing,
    _linalg,
    _random,
    _reductions,
    _shapes,
    _special,
    _windows,
)
from ._evaluate import UnsupportedPrimitive, supported_primitives
from ._functions import JaxProgram, compile, to_tensor_function, wrap

__all__ = ["JaxProgram", "UnsupportedPrimitive", "compile", "supported_primitives", "to_tensor_function", "wrap"]
