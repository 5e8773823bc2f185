"""Compiled functions."""

import dataclasses
import functools
import inspect
import operator
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypedDict, Unpack, overload

from . import _core
from ._errors import InputError
from ._tensor import Tensor
from ._tree import Form, Static, flatten, unflatten


class Options(TypedDict, total=False):
    """What `compile` takes by name. Results do not depend on `threads` or `memory`."""

    static_argnums: int | Iterable[int]
    """Arguments that the function needs as they are, such as a size. Each new value compiles again."""
    static_argnames: str | Iterable[str]
    memory: int | str
    """What reverse mode may keep of loops, in bytes or as "256M"; by default a quarter of the device's."""
    device: Literal["cpu", "cuda"]
    threads: int
    """By default one for each core."""
    fuse: bool
    fma: bool
    cache: bool
    profile: bool
    architecture: str
    """What to compile for, if not the device at hand: x86-64, x86-64-v2, -v3 or -v4, or a GPU's such as sm_90."""


@dataclasses.dataclass(frozen=True)
class Report:
    """What a program is made of."""

    kernels: list[_core.Kernel]
    reversals: list[_core.ReversalPlan]


def parse_bytes(amount: int | float | str) -> int:
    return _core.parse_byte_count("memory", amount) if isinstance(amount, str) else int(amount)


def _new_variants(options: Options) -> _core.Variants:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {unknown.pop()!r}; the options are {', '.join(Options.__annotations__)}")
    device = options.get("device", "cpu")
    if device not in _core.Device.__members__:
        raise InputError(f"device: {device!r} is neither 'cpu' nor 'cuda'")
    return _core.Variants(
        operator.index(options.get("threads", 0)),
        options.get("fuse", True),
        options.get("fma", True),
        options.get("cache", True),
        options.get("profile", False),
        min(parse_bytes(options.get("memory", 0)), sys.maxsize),
        _core.Device[device],
        options.get("architecture", ""),
    )


def static_arguments(function: Callable[..., Any], options: Options) -> tuple[frozenset[int], frozenset[str]]:
    """By position and by name, whichever way they were given."""
    given_numbers, given_names = options.get("static_argnums", ()), options.get("static_argnames", ())
    numbers = {given_numbers} if isinstance(given_numbers, int) else set(given_numbers)
    names = {given_names} if isinstance(given_names, str) else set(given_names)
    if numbers or names:
        for number, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and (number in numbers or parameter.name in names):
                numbers.add(number)
                names.add(parameter.name)
    return frozenset(numbers), frozenset(names)


def with_statics_marked(
    positional: Sequence[Any], named: dict[str, Any], numbers: frozenset[int], names: frozenset[str]
) -> tuple[Sequence[Any], dict[str, Any]]:
    if numbers:
        count = len(positional)
        positional = [Static(x) if i in numbers or i - count in numbers else x for i, x in enumerate(positional)]
    if names:
        named = {name: Static(x) if name in names else x for name, x in named.items()}
    return positional, named


def options_of(function: Callable[..., Any]) -> Options:
    """Those that it was compiled with, if it was."""
    return function.options if isinstance(function, Program) else Options()


def without_statics(options: Options) -> Options:
    """For a function that takes other arguments than the one for which they were given."""
    return options | {"static_argnums": (), "static_argnames": ()}


class _Variant:
    """The code for one form of the arguments, in any shapes and types."""

    def __init__(self, function: Callable[..., Any], form: Form, options: Options) -> None:
        self.function, self.form = function, form
        self.compiled = _new_variants(options)
        self.result_forms: list[Form] = []

    def __call__(self, stand_ins: list[Tensor]) -> tuple[list[Any], int]:
        positional, named = unflatten(self.form, stand_ins)
        results, form = flatten(self.function(*positional, **named))
        self.result_forms.append(form)
        return results, len(self.result_forms) - 1


class Program:
    """A function that runs as compiled code. See `compile`."""

    def __init__(self, function: Callable[..., Any], **options: Unpack[Options]) -> None:
        _new_variants(options)
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.options = options
        self._static_numbers, self._static_names = static_arguments(function, options)
        self._variants: dict[Form, _Variant] = {}
        self._transformed: dict[Any, Program] = {}
        self._recipe: Callable[[], Any] | None = None

    def _find(self, positional: Sequence[Any], named: dict[str, Any]) -> tuple[_Variant, list[Any]]:
        leaves, form = flatten(with_statics_marked(positional, named, self._static_numbers, self._static_names))
        try:
            variant = self._variants.get(form)
        except TypeError as error:
            raise TypeError(f"a static argument must be hashable, as a tuple is and a list is not: {error}") from None
        return variant or self._variants.setdefault(form, _Variant(self.function, form, self.options)), leaves

    def __call__(self, *positional: Any, **named: Any) -> Any:
        variant, leaves = self._find(positional, named)
        if _core.is_recording():
            positional, named = unflatten(variant.form, map(_core.to_tensor, leaves))
            return self.function(*positional, **named)
        results, form = variant.compiled.run(leaves, variant)
        return unflatten(variant.result_forms[form], results)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._recipe is not None:
            return self._recipe, ()
        # A decorated function is pickled by its name, which now stands for the program.
        name = getattr(self, "__qualname__", "")
        if getattr(inspect.getmodule(self.function), name, None) is self:
            return name
        return functools.partial(type(self), **self.options), (self.function,)

    def prepare(self, *positional: Any, **named: Any) -> None:
        """Compiles for arguments like these, without running."""
        variant, leaves = self._find(positional, named)
        variant.compiled.prepare(leaves, variant)

    def dump(self, stage: str, /, *positional: Any, **named: Any) -> str:
        """The program as text: "graph" as recorded, the name of a pass, "plan", "kernels", "llvm" or "cuda"."""
        variant, leaves = self._find(positional, named)
        return variant.compiled.dump(leaves, variant, stage)

    def save(
        self,
        file: str | os.PathLike[str],
        /,
        *examples: Any,
        arguments: Sequence[str] = (),
        results: Sequence[str] = (),
    ) -> None:
        """Writes an export for arguments like the examples, with a name for each tensor that goes in and comes out."""
        variant, leaves = self._find(examples, {})
        variant.compiled.save(leaves, variant, file, arguments, results)

    def report(self) -> Report:
        """Its kernels, and how it last went back through each loop."""
        compiled = [variant.compiled for variant in list(self._variants.values())]
        return Report(
            [k for each in compiled for k in each.kernels()], [r for each in compiled for r in each.reversals()]
        )

    def transformed(self, key: Any, function: Callable[..., Any], recipe: Callable[[], Any]) -> "Program":
        """A program with the same options for a transform of this one. It is made once for each key.

        `recipe` makes it again, and is pickled in its place.
        """
        if key not in self._transformed:
            options = self.options | {"static_argnums": self._static_numbers, "static_argnames": self._static_names}
            program = Program(function, **options)
            program._recipe = recipe
            self._transformed.setdefault(key, program)
        return self._transformed[key]


@overload
def compile(function: Callable[..., Any], /, **options: Unpack[Options]) -> Program: ...
@overload
def compile(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], Program]: ...
def compile(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a function of nests of arrays run as one compiled program. It also serves as a decorator.

    The function is called once for each set of shapes and types, with tensors that have no elements, and whatever it
    captures is read then. New values reuse the code, numbers and counts of steps among them. See `Options`.
    """
    return functools.partial(Program, **options) if function is None else Program(function, **options)


def always_compiled(work: Callable[[], Any]) -> Any:
    """The result of some recording, as a program of its own unless one is being recorded.

    It is recorded afresh each time, so it sees the latest of all that it captures. Its code comes from the cache.
    """
    return work() if _core.is_recording() else Program(work)()
