"""One of DRBX's jitted steps, as a Peer. Its answers are the fields after the checked steps.

Usage: _fci_peer.py KIND SHAPE VARIANT RESULT.npz
"""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from _fci_case import FOUR_FIELD, SOLVER_TOLERANCE, TWO_FIELD, Shape, initial_fields, parse_shape
from _peer_process import serve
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


def after_steps(stepper: Stepper, count: int) -> Any:
    step, pair = stepper
    for _ in range(count):
        pair = step(pair)
    return jax.block_until_ready(pair)[0]


def main(kind: str, shape: str, variant: str, result: str) -> None:
    model, make = (TWO_FIELD, two_field) if kind == TWO_FIELD.kind else (FOUR_FIELD, four_field)
    stepper = make(parse_shape(shape), int(variant))

    def checked_fields() -> dict[str, Any]:
        state = after_steps(stepper, model.checked_steps)
        return {name: getattr(state, attribute) for name, attribute in ATTRIBUTES[kind].items()}

    serve(lambda count: after_steps(stepper, count), checked_fields, result)


if __name__ == "__main__":
    main(*sys.argv[1:])
