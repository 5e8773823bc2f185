"""DRBX's value and gradient of the variance in examples/diffusion_sensitivity.toml, as a Peer.

Usage: _diffusion_peer.py NY RESULT.npz. DRBX has no diffusion on a sharded mesh, so each device takes a whole set of
parameters. A step is thus as many gradients as there are devices.
"""

import functools
import sys
import tomllib
from typing import Any

import jax
import numpy as np
from _peer_process import serve
from _process import ROOT
from drbx.validation import autodiff_diffusion as drbx


def main(ny: str, result: str) -> None:
    deck = tomllib.loads((ROOT / "examples/diffusion_sensitivity.toml").read_text())
    setup = drbx.build_diffusion_autodiff_setup(
        nx=deck["mesh"]["nx"], ny=int(ny), timestep=deck["time"]["timestep"], steps=deck["time"]["nout"]
    )
    objective = functools.partial(drbx.objective_for_physical_parameters, setup=setup, objective_kind="variance")
    on_each_device = jax.pmap(jax.value_and_grad(objective))
    points = np.tile(list(deck["ridge"].values()), (jax.device_count(), 1))

    def take_steps(count: int) -> None:
        for _ in range(count):
            jax.block_until_ready(on_each_device(points))

    def answers() -> dict[str, Any]:
        values, gradients = map(np.asarray, on_each_device(points))
        return {"value": values[0]} | {f"d_{name}": gradients[0, i] for i, name in enumerate(deck["ridge"])}

    serve(take_steps, answers, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
