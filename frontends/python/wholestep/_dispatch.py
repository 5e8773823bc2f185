"""What NumPy's own functions do when they are given a tensor.

While a function is being recorded they are those of `wholestep.numpy`, where it has them. Otherwise they work on the
elements and give NumPy's arrays, except that an operator gives a tensor whichever side the tensor is on.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import wholestep

from . import _core
from ._arguments import elements_for

_OPERATORS = frozenset(
    [np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.divmod, np.power, np.matmul]
    + [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]
    + [np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift]
)


def _on_elements(name: str, function: Callable[..., Any], positional: Any, named: dict[str, Any]) -> Any:
    def plain(x: Any) -> Any:
        if type(x) in (list, tuple):
            return type(x)(map(plain, x))
        advice = "use the functions of wholestep.numpy, and write a = a + x for a += x"
        return elements_for(f"NumPy's {name}", x, advice) if isinstance(x, _core.Held) else x

    return function(*plain(positional), **{key: plain(x) for key, x in named.items()})


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if method == "__call__" and not options and (ufunc in _OPERATORS or _core.is_recording()):
        ours = getattr(wholestep.numpy, name, None) or {"erf": _core.erf, "erfc": _core.erfc}.get(name)
        if ours is not None:
            return ours(*inputs)
    # `at` would write even to an array that is marked as read-only.
    if any(isinstance(x, _core.Held) for x in (inputs[:1] if method == "at" else options.get("out", ()))):
        raise TypeError(f"{name} cannot write to a tensor, which never changes; see Tensor.at")
    return _on_elements(name if method == "__call__" else f"{name}.{method}", getattr(ufunc, method), inputs, options)


def call_function(function: Callable[..., Any], positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if _core.is_recording():
        modules = {"numpy": wholestep.numpy, "numpy.fft": wholestep.numpy.fft, "numpy.linalg": wholestep.numpy.linalg}
        if ours := getattr(modules.get(function.__module__), function.__name__, None):
            return ours(*positional, **named)
    # The public function would come back here for a tensor in some other kind of container.
    return _on_elements(function.__name__, getattr(function, "_implementation", function), positional, named)
