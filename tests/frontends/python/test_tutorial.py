"""The tutorial's code runs, and its assertions hold."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[3] / "docs/tutorials/python.md"


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        exec(compile(code, str(PAGE), "exec"), names)
    assert Path("output/waves_history.nc").exists()
