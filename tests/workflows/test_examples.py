"""The Python in the manual runs as it is printed."""

import re
import shutil
from pathlib import Path

import pytest

from support import DATA

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "session-format.md"])
def test_the_python_in_the_manual_runs(page, tmp_path, monkeypatch):
    shutil.copyfile(DATA / "format_1.h5", tmp_path / "test.h5")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    names = {}
    exec("\n".join(blocks), names)
    assert len(names.get("current_ma", names.get("forecasts"))) > 100
