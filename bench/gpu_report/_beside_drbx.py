"""One row of the report: a step beside DRBX's. Usage: _beside_drbx.py hasegawa-wakatani POINTS | two-field NXxNYxNZ"""

import contextlib
import sys
import tempfile
import timeit
from pathlib import Path

import fci
import jax
import spectral
from _case import Deck
from _command import Command, peer_versions
from _fci_case import TWO_FIELD, fresh_deck, parse_shape
from _jobs import answer

PEER_STEPS = 50
ROUNDS = 3
# So many steps of either model stay finite.
MOST_STEPS = 3200
ENOUGH_SECONDS = 0.5


def our_step(deck: Command) -> float:
    steps = PEER_STEPS
    while (seconds := deck.run(steps).stepping_seconds) < ENOUGH_SECONDS and steps < MOST_STEPS:
        steps *= 4
    return seconds / steps


def hasegawa_wakatani(points: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        deck = Deck(Path(folder), points)
        seconds = our_step(deck)
        deck.run(PEER_STEPS)
        answer(ours=seconds)
        peer = spectral.peer_rollout(points, PEER_STEPS)
        answer(difference=spectral.disagreement(deck.folder / "case_final.npz", peer()), tolerance=spectral.TOLERANCE)
    answer(theirs=min(timeit.repeat(peer, number=1, repeat=ROUNDS)) / PEER_STEPS)


def two_field(size: str) -> None:
    shape = parse_shape(size)
    with fresh_deck(TWO_FIELD, shape) as deck:
        seconds = our_step(deck)
        deck.run(TWO_FIELD.checked_steps)
        answer(ours=seconds)
        peer, _ = fci.fastest_peer(TWO_FIELD, shape, PEER_STEPS, deck.folder)
        with contextlib.closing(peer):
            answer(difference=peer.difference_from(deck.folder / "case_final.npz"), tolerance=TWO_FIELD.tolerance)
            answer(theirs=min(peer.seconds_per_step(PEER_STEPS) for _ in range(ROUNDS)))


def main(kind: str, size: str) -> None:
    answer(peer=f"{peer_versions()}, on {jax.devices()[0].device_kind}", unit="step")
    if kind == "two-field":
        two_field(size)
    else:
        hasegawa_wakatani(int(size))


if __name__ == "__main__":
    main(*sys.argv[1:])
