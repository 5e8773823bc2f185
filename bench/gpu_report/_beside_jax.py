"""One row of the report: the run of an untuned model beside its twin. Usage: _beside_jax.py untuned NAME"""

import sys

import jax
import untuned
from _devices import DEVICE, JAX_PLATFORMS
from _jobs import answer
from _turns import our_side, take_turns

ROUNDS = 2


def main(_kind: str, name: str) -> None:
    jax.config.update("jax_platforms", JAX_PLATFORMS)
    answer(peer=f"jax {jax.__version__}, on {jax.devices()[0].device_kind}", unit="call")
    with our_side(name, "run", DEVICE) as ours:
        take_turns(ROUNDS, ours)
    answer(ours=ours.best_seconds)
    theirs = untuned.peer_side(name, "run")
    take_turns(ROUNDS, theirs)
    difference = abs(ours.result - theirs.result) / abs(theirs.result)
    answer(theirs=theirs.best_seconds, difference=difference, tolerance=untuned.TOLERANCE)


if __name__ == "__main__":
    main(*sys.argv[1:])
