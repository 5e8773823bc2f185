"""The libraries that are optional, and that are imported only when they are used."""

import importlib
from typing import Any


def extra(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name not in (module, package):
            raise
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}", name=package) from None
