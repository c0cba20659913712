"""Every Python block in the README and the docs runs, and every link leads somewhere."""

import re

import pytest

from tests.interface.support import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def script_of(text):
    """A page's blocks in order, as one script in which each line keeps its number."""
    script = ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(read(page))], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path):
    script = script_of(read(page))
    for package in re.findall(r"^(?:import|from) (dask|distributed|ml_dtypes|scipy|xarray)\b", script, re.MULTILINE):
        pytest.importorskip(package)
    (tmp_path / "page.py").write_text(script, encoding="utf-8")
    done = python("page.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "sot failed to compile" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", read(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in read(PAGES[0])] == []


def test_the_architecture_page_shows_real_graphs(tmp_path):
    text = read(ROOT / "docs" / "architecture.md")
    (tmp_path / "page.py").write_text(script_of(text), encoding="utf-8")
    printed = python("page.py", cwd=tmp_path).stdout
    graphs = re.findall(r"^```text\n(graph\(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert graphs and [graph for graph in graphs if graph not in printed] == []
    assert " = mirror " in printed
