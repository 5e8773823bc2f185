"""One of DRBX's jitted steps, in a process of its own so that its devices and its peak memory are its own.

Usage: _fci_peer.py KIND SHAPE VARIANT RESULT.npz. It saves the fields after the checked steps, and prints the seconds
of compiling and its peak memory in MB. For each count on its input it then prints the seconds of that many steps.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from _fci_case import FOUR_FIELD, SOLVER_TOLERANCE, TWO_FIELD, Shape, initial_fields, parse_shape
from drbx import geometry as geometries
from drbx.native import fci_2_field_rhs as two
from drbx.native import fci_4_field_rhs as four
from drbx.native import fci_operators, fci_sharding, fci_time_integrator
from drbx.native import stellarator_turbulence as turbulence

PERIODIC = (False, True, True)
ATTRIBUTES = {
    "two-field": {"n": "density", "v": "v_parallel"},
    "four-field": {"n": "density", "w": "omega", "vi": "v_ion_parallel", "ve": "v_electron_parallel"},
}

# A step and what it starts from. Both take a pair of the state and the last potential, if there is one.
Stepper: TypeAlias = tuple[Callable[[Any], Any], Any]


def two_field(shape: Shape, shards: int) -> Stepper:
    """With no shards, its right-hand side under a plain jit; otherwise its sharded step, split along x."""
    geometry = geometries.build_shifted_torus_geometry(shape)
    fields = initial_fields(TWO_FIELD, shape)
    start = two.Fci2FieldState(jnp.asarray(fields["n"]), jnp.asarray(fields["v"]), jnp.ones(shape))
    if shards:
        parameters = two.Fci2FieldRhsParameters()
        step, info = fci_sharding.make_sharded_2field_step(geometry, (shards, 1, 1), parameters, dt=TWO_FIELD.dt)
        return lambda pair: (step(pair[0]), None), (jax.device_put(start, info.state_sharding), None)

    walls = turbulence.radial_neumann_face_bc(geometry)
    given = {f"{name}_face_bc": walls for name in ("density", "phi", "v_parallel")}
    given["curvature_coefficients"] = geometries.build_curvature_coefficients(geometry, periodic_axes=PERIODIC)

    def rates(state: Any, _time: Any, carry: Any) -> Any:
        return two.compute_2field_rhs(state, geometry=geometry, **given)[0].rhs, carry, None

    def plain(pair: Any) -> Any:
        result = fci_time_integrator.rk4_step(pair[0], time=0.0, timestep=TWO_FIELD.dt, rhs_fn=rates, carry=None)
        return result.state, None

    return jax.jit(plain), (start, None)


def four_field(shape: Shape, restart: int) -> Stepper:
    geometry = geometries.build_rotating_ellipse_geometry(shape)
    parameters = four.Fci4FieldBlobParameters(
        phi_inversion_tol=SOLVER_TOLERANCE, phi_inversion_maxiter=20_000 // restart, phi_inversion_restart=restart
    )
    builder = geometries.build_conservative_stencil_from_field
    projectors = fci_operators.build_perp_laplacian_face_projectors(geometry)
    given = {
        "geometry": geometry,
        "timestep": FOUR_FIELD.dt,
        "parameters": parameters,
        "curvature_coefficients": geometries.build_curvature_coefficients(geometry, periodic_axes=PERIODIC),
        "stencil_builder": geometries.build_local_stencil_from_field,
        "conservative_stencil_builder": builder,
        "boundary_conditions": turbulence.build_free_decay_boundary_conditions(geometry),
        "phi_face_projectors": projectors,
        "phi_inverse_solver": turbulence.build_four_field_phi_solver(
            geometry, parameters, conservative_stencil_builder=builder, face_projectors=projectors
        ),
    }
    start = four.Fci4FieldState(*map(jnp.asarray, initial_fields(FOUR_FIELD, shape).values()))
    step = jax.jit(lambda pair: turbulence.four_field_rk4_step(pair[0], phi_guess=pair[1], **given))
    return step, (start, jnp.zeros(shape))


def timed_steps(stepper: Stepper, count: int) -> tuple[Any, float]:
    step, pair = stepper
    start = time.perf_counter()
    for _ in range(count):
        pair = step(pair)
    jax.block_until_ready(pair)
    return pair[0], time.perf_counter() - start


def peak_megabytes() -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def main(kind: str, shape: str, variant: str, result: str) -> None:
    model, make = (TWO_FIELD, two_field) if kind == TWO_FIELD.kind else (FOUR_FIELD, four_field)
    stepper = make(parse_shape(shape), int(variant))
    compiling = timed_steps(stepper, 1)[1] - timed_steps(stepper, 1)[1]
    state = timed_steps(stepper, model.checked_steps)[0]
    np.savez(result, **{name: getattr(state, attribute) for name, attribute in ATTRIBUTES[kind].items()})
    print(compiling, peak_megabytes(), flush=True)
    for line in sys.stdin:
        print(timed_steps(stepper, int(line))[1], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
