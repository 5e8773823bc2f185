"""Python's values as the "table.key=value" of the command's --set, which TOML and YAML both read."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._tensor import Tensor

_EXPRESSIONS = ({"expr"}, {"ref"}, {"raw"})


def _spelt(value: Any, key: str) -> str:
    if isinstance(value, (np.ndarray, np.generic, Tensor)):
        value = np.asarray(value).tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, (bool, int, str)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, (list, tuple, range)):
        return f"[{', '.join(_spelt(entry, key) for entry in value)}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_name(name)} = {_spelt(entry, key)}' for name, entry in value.items())}}}"
    raise TypeError(
        f"{key} cannot be {value!r}; a key takes a number, a bool, a text, a path, or a list or dict of them"
    )


def _name(name: object) -> str:
    return str(name) if re.fullmatch(r"[\w-]+", str(name), re.ASCII) else json.dumps(str(name), ensure_ascii=False)


def _assignments(key: str, value: Any) -> Iterator[str]:
    # To assign a table whole would drop the deck's other keys in it.
    if isinstance(value, Mapping) and value and value.keys() not in _EXPRESSIONS:
        for name, entry in value.items():
            yield from _assignments(f"{key}.{_name(name)}", entry)
    else:
        yield f"{key}={_spelt(value, key)}"


def overrides(values: Mapping[str, Any] | None) -> list[str]:
    """The outermost keys may be dotted."""
    if values is not None and not isinstance(values, Mapping):
        raise TypeError(f'set takes a dict, such as {{"time.steps": 100}}, and not {values!r}')
    return [line for key, value in (values or {}).items() for line in _assignments(key, value)]
