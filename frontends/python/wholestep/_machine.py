"""The hardware at hand, and the cache of compiled code."""

from pathlib import Path
from typing import NamedTuple

from . import _core


class DeviceInfo(NamedTuple):
    """Somewhere that programs might run."""

    device: str
    """As `compile` takes it: cpu or cuda."""
    description: str
    problem: str
    """Why programs cannot run on it; empty if they can."""
    memory_bytes: int


class CacheInfo(NamedTuple):
    """The compiled code that is kept on disk."""

    folder: Path | None
    """$WHOLESTEP_CACHE_DIR, or "wholestep" under the XDG cache folder."""
    entries: int
    bytes: int
    most_bytes: int
    """Beyond this, the entries that were used longest ago are deleted. It is 1 GiB, or $WHOLESTEP_CACHE_MIB."""


def devices() -> list[DeviceInfo]:
    """The CPU, and then each NVIDIA GPU or one entry that says why there is none."""
    return [DeviceInfo(each[0].name, *each[1:]) for each in _core.devices()]


def available_cores() -> int:
    """The cores that this process may use."""
    return _core.available_cores()


def memory_limit() -> int:
    """The bytes that this process may use."""
    return _core.memory_limit()


def cache_info() -> CacheInfo:
    """Where the cache is, and how full."""
    return CacheInfo(*_core.cache_info())


def clear_cache() -> CacheInfo:
    """Deletes the cache's own files, and no others. Returns what was deleted."""
    return CacheInfo(*_core.clear_cache())
