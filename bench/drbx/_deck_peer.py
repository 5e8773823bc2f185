"""DRBX's time stepping for a deck, as one jitted call."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import jax
from drbx.native import deck_runner

STEPPERS = ("advance_anomalous_diffusion_history", "advance_vorticity_history")


def jitted_steps(deck: Path) -> Callable[[], Any] | None:
    """Runs the deck once, to see how DRBX calls its stepper. None for the fluid, whose start is no argument."""
    with contextlib.ExitStack() as stack:
        spies = {
            name: stack.enter_context(mock.patch.object(deck_runner, name, wraps=getattr(deck_runner, name)))
            for name in STEPPERS
        }
        deck_runner.run_input_case(deck, parity_mode="run")
    called = [name for name, spy in spies.items() if spy.called]
    if not called:
        return None
    stepper, call = getattr(deck_runner, called[0]), spies[called[0]].call_args

    def frames(field: jax.Array) -> list[jax.Array]:
        result = stepper(*[field] * len(call.args), **call.kwargs)
        return [getattr(result, each.name) for each in dataclasses.fields(result)]

    jitted = jax.jit(frames)
    return lambda: jax.block_until_ready(jitted(call.args[0]))
