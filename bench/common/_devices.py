"""Where the two sides of a benchmark run: cpu or cuda."""

import os

DEVICE = os.environ.get("WHOLESTEP_BENCH_DEVICE", "cpu")
PEER_DEVICE = os.environ.get("WHOLESTEP_PEER_DEVICE", DEVICE)
# JAX then fails if it has no card, and does not fall back on the CPU.
JAX_PLATFORMS = "cuda,cpu" if PEER_DEVICE == "cuda" else PEER_DEVICE
# A JAX that took the card's memory beforehand would leave none to wholestep.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
