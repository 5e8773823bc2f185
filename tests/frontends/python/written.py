"""Decks of equations, as dicts."""

import tempfile

import numpy as np
import wholestep as ws

PERIODIC = {"x": "periodic", "y": "periodic"}


def deck(space, mesh, equations, *, order=None, start=None, **tables):
    model = {"kind": "equations", "space": space} | ({"order": order} if order else {})
    fields = {"fields": {name: {"function": text} for name, text in start.items()}} if start else {}
    return {"model": model, "mesh": mesh, "equations": equations} | fields | tables


def line(n, length=1.0, **more):
    return {"nx": n, "lx": length} | more


def square(n, length=1.0):
    return {"nx": n, "ny": n, "lx": length, "ly": length}


def in_new_folder(workflow, *arguments, **options):
    return workflow(*arguments, output_dir=tempfile.mkdtemp(dir="."), **options)


def run(tables, **options):
    return in_new_folder(ws.run, tables, **options)


def steady(tables, **options):
    return in_new_folder(ws.steady, tables, **options)


def points(tables):
    return np.meshgrid(*ws.load(tables).coordinates.values(), indexing="ij")


def orders(errors):
    return np.log2(np.divide(errors[:-1], errors[1:]))
