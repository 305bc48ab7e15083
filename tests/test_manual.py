"""The commands, examples and links that the manual shows."""

import re
import runpy
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest

from limen.app import api
from limen.app.cli.main import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), anchor


def test_every_command_line_is_accepted():
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = [line for line in re.findall(r"^(?:    )?limen (.*)", text, re.M) if "[" not in line]
    assert len(lines) > 10
    for line in lines:
        assert build_parser().parse_args(shlex.split(line, comments=True)).run


def test_every_name_of_the_python_interface_loads():
    assert all(callable(getattr(api, name)) for name in dir(api))


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)
    assert [trial.score for trial in names["trials"]] == pytest.approx(
        names["results"].trials["score"].tolist()
    )


def test_the_closed_loop_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["closed_loop.py", str(tmp_path), "12"])
    monkeypatch.setattr(api, "run", partial(api.run, speed=float("inf")), raising=False)
    runpy.run_path(str(ROOT / "docs/examples/closed_loop.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "high, P = " in printed and "12 trials are in" in printed
