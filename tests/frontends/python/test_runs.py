"""Decks from Python: their results, their files, and stopping them."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import wholestep as ws
import xarray
from decks import EXAMPLES, WAVES, command, read_json


def assert_same_fields(found, wanted):
    assert found.keys() == wanted.keys()
    for name in wanted:
        np.testing.assert_array_equal(found[name], wanted[name])


def test_a_run_gives_what_the_command_writes(capfd):
    keys = {"mesh.nx": 16, "mesh": {"ny": np.int64(16)}, "time.steps": 40, "output.every": 10, "parameters.alpha": 2}
    result = ws.run(EXAMPLES / "recover_drive.toml", set=keys)
    assert capfd.readouterr() == ("", "")
    flags = ["mesh.nx=16", "mesh.ny=16", "time.steps=40", "output.every=10", "parameters.alpha=2"]
    command("run", EXAMPLES / "recover_drive.toml", "--output-dir", "theirs", *(f"--set={flag}" for flag in flags))

    assert_same_fields(result.final, dict(np.load("theirs/recover_drive_final.npz")))
    assert result.summary == read_json("output/recover_drive_summary.json")
    assert result.summary["diagnostics"] == read_json("theirs/recover_drive_summary.json")["diagnostics"]
    with xarray.open_dataset("theirs/recover_drive_history.nc") as theirs:
        xarray.testing.assert_equal(result.history, theirs)
        assert result.history.attrs["title"] == theirs.attrs["title"]
        assert result.history["density"].attrs == theirs["density"].attrs
    assert "at step 40" in repr(result)


def test_a_dict_is_the_deck_that_it_spells():
    case = ws.load(WAVES, set={"parameters": {"alpha": 0.5}})
    assert (case.steps, case.dt, case.parameters["alpha"], case.parameters["kappa"]) == (40, 0.02, 0.5, 0.6)
    np.testing.assert_allclose(case.coordinates["y"], np.arange(16) * 2 * np.pi / 0.3 / 16)
    Path("same.toml").write_text(case.deck)
    assert_same_fields(case.run().final, ws.run("same.toml").final)
    assert "Memory:" in ws.inspect(case).text


@pytest.mark.filterwarnings("ignore:.*detail that the mesh cannot carry")
def test_initial_fields_may_be_arrays_which_are_copied():
    deck = copy.deepcopy(WAVES)
    del deck["fields"]["density"]
    density = ws.load(WAVES).fields["density"]
    case = ws.load(deck, fields={"density": density})
    density[:] = 0
    assert_same_fields(case.run().final, ws.run(WAVES, case_name="other").final)


@pytest.mark.parametrize("read_at_once", [1 << 20, 0])
def test_another_case_is_replaced_only_when_asked_and_never_passes_for_the_first(read_at_once, monkeypatch):
    monkeypatch.setattr("wholestep._workflows.history._READ_AT_ONCE", read_at_once)
    first = ws.run(WAVES)
    with pytest.raises(ws.InputError, match="overwrite"):
        ws.run(WAVES, set={"parameters.alpha": 2})
    second = ws.run(WAVES, set={"parameters.alpha": 2}, overwrite=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(second)).history["density"][-1], second.final["density"])
    if read_at_once:
        np.testing.assert_array_equal(first.history["density"][-1], first.final["density"])
    else:
        with pytest.raises(ws.InputError, match="has changed or gone"):
            _ = first.history


def test_ctrl_c_stops_a_run_and_the_same_call_goes_on(capfd):
    def press(frame):
        if frame.step == 20:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as stop:
        ws.run(WAVES, on_frame=press)
    assert "step 20" in stop.value.__notes__[0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    reports = []
    result = ws.run(WAVES, progress=reports.append)
    assert (reports[0].first, reports[-1].done, reports[-1].is_over) == (20, 40, True)
    assert list(result.history["step"]) == [0, 10, 20, 30, 40]
    assert_same_fields(result.final, ws.run(WAVES, case_name="unbroken").final)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("work", [ws.Case.run, lambda case: case.grad("energy", "kappa", mode="forward")])
def test_endless_work_lets_other_threads_run_and_ends_at_ctrl_c(work, caplog):
    def press():
        while "device:" not in caplog.text:
            time.sleep(0.01)
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    caplog.set_level("INFO", "wholestep")
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        work(ws.load(WAVES, set={"time.steps": 10**9, "output.every": 0, "parameters.kappa": 0}))
    assert not list(Path("output").glob(".*.lock"))


def test_an_error_in_a_callback_stops_the_run_as_cleanly():
    with pytest.raises(ZeroDivisionError):
        ws.run(WAVES, progress=lambda now: 1 / (now.done - 10))
    assert read_json("output/case_summary.json")["status"] == "interrupted"


def test_runs_on_several_threads_agree():
    case = ws.load(WAVES)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda name: case.run(case_name=name, progress=lambda _: None), "abc")
    for other in others:
        assert_same_fields(other.final, first.final)


def test_warnings_are_pythons_and_name_the_callers_line():
    ws.run(WAVES)
    with pytest.warns(ws.WorkflowWarning, match="alpha") as heard:
        result = ws.run(WAVES, set={"parameters.alpha": 2, "time.steps": 50}, resume=True)
    assert heard[0].filename == __file__
    assert result.warnings == [str(heard[0].message)]
    with warnings.catch_warnings(action="error"), pytest.raises(ws.WorkflowWarning):
        ws.run(WAVES, set={"parameters.alpha": 3, "time.steps": 60}, resume=True)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"deck": "absent.toml"}, ws.InputError, "absent.toml"),
        ({"deck": 3}, TypeError, "TOML file, or a dict"),
        ({"set": {"parameters.alpah": 1}}, ws.InputError, "alpha"),
        ({"set": {"time.steps": None}}, TypeError, "time.steps cannot be None"),
        ({"set": {"time.dt": float("nan")}}, ws.InputError, "time.dt"),
        ({"set": ["time.steps=1"]}, TypeError, "set takes a dict"),
        ({"fields": {"density": np.zeros(3)}}, ws.InputError, "density"),
        ({"overwite": True}, TypeError, "no option 'overwite'"),
        ({"overwrite": "no"}, TypeError, "overwrite takes a bool"),
        ({"device": "gpu"}, ws.InputError, "'cpu' or 'cuda'"),
        ({"threads": 2**40}, ws.InputError, "threads"),
        ({"progress": 1}, TypeError, "progress takes a function"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, error, message):
    with pytest.raises(error, match=message):
        ws.run(**{"deck": WAVES} | arguments)
    assert not Path("output").exists()


def test_a_run_cannot_be_compiled():
    with pytest.raises(ws.ModelError, match="rollout"):
        ws.compile(lambda: ws.run(WAVES))()


def test_a_bar_and_plots(capsys):
    result = ws.run(WAVES, progress=True)
    assert "40/40" in capsys.readouterr().err
    panels = {panel.get_title(): panel for panel in result.plot().axes}
    np.testing.assert_array_equal(panels["density"].collections[0].get_array(), result.final["density"].T)
    panels = {panel.get_title(): panel for panel in result.plot_traces().axes}
    np.testing.assert_array_equal(panels["energy"].lines[0].get_ydata(), result.history["energy"])


def test_the_extras_are_imported_only_when_used(monkeypatch):
    check = "import sys, wholestep; assert not {'xarray', 'matplotlib', 'tqdm', 'torch', 'jax'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(ModuleNotFoundError, match="pip install xarray"):
        _ = ws.run(WAVES).history
