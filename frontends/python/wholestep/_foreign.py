"""What another framework needs in order to call one of our functions, and to differentiate it in reverse."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Unpack

from . import _core
from ._program import Options, Program, options_of, without_statics
from ._tensor import Tensor
from ._tree import Form, Static, flatten


class Foreign:
    """A function as two programs over lists of arrays. Each is also given the caller's own form of the arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        rebuild: Callable[[Any, Sequence[Tensor]], tuple[Sequence[Any], dict[str, Any]]],
        **options: Unpack[Options],
    ) -> None:
        options = without_statics(options_of(function) | options)

        def forward(form: Hashable, leaves: Sequence[Tensor]) -> tuple[list[Any], Static]:
            positional, named = rebuild(form, leaves)
            results, result_form = flatten(function(*positional, **named))
            return results, Static(result_form)

        def backward(form: Hashable, leaves: list[Tensor], wanted: tuple[int, ...], seeds: list[Tensor]) -> Any:
            def of_wanted(point: list[Tensor]) -> list[Any]:
                chosen = dict(zip(wanted, point, strict=True))
                results = map(_core.to_tensor, forward(form, [chosen.get(i, x) for i, x in enumerate(leaves)])[0])
                return [result for result in results if result.dtype.kind in "fc"]

            return _core.vjp(of_wanted, [leaves[i] for i in wanted])[1](seeds)

        self._record = forward
        self._forward = Program(forward, **options)
        self._backward = Program(backward, **options)

    def values(self, form: Hashable, leaves: Sequence[Any]) -> tuple[list[Tensor], Form]:
        results, result_form = self._forward(Static(form), list(leaves))
        return results, result_form

    def result_types(self, form: Hashable, examples: Sequence[Any]) -> tuple[list[Tensor], Form]:
        """Tensors that have only a shape and a type. Nothing is compiled."""
        found = []

        def note(leaves: list[Tensor]) -> None:
            results, result_form = self._record(form, leaves)
            found.append(([_core.to_tensor(result) for result in results], result_form.value))

        Program(note).dump("graph", list(examples))
        return found[0]  # type: ignore[return-value]

    def pullback(
        self, form: Hashable, leaves: Sequence[Any], wanted: Sequence[int], seeds: Sequence[Any]
    ) -> list[Tensor]:
        """The cotangents of some leaves, from those of the real and complex results. The function runs again."""
        return self._backward(Static(form), list(leaves), Static(tuple(wanted)), list(seeds))  # type: ignore[no-any-return]
