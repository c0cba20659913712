"""What a report says, and that making one changes nothing."""

import html.parser
import os
import shutil
import subprocess
import zlib

import numpy as np
import pytest

import sot
from sot.frontend.signals import Reason
from sot.passes.pipeline import PASSES
from tests.interface.support import ROOT


def relax(grid, steps):
    for _ in range(steps):
        grid[1:-1] = 0.5 * (grid[:-2] + grid[2:])
    return np.i0(grid)


def checked(grid, steps):
    for _ in range(steps):
        grid *= 2
        checksum = zlib.crc32(grid)
    return checksum


def with_markup(x):
    return x * 2 + 1  # </div><script>document.title = "ran"</script><img src=x>


def remarks_under(report, source):
    lines = str(report).splitlines()
    after = lines[next(at for at, line in enumerate(lines) if source in line) + 1 :]
    end = next((at for at, line in enumerate(after) if not line.startswith(" " * 7)), len(after))
    return " ".join(" ".join(after[:end]).split())


def test_each_line_says_how_it_runs():
    report = sot.explain(relax, np.arange(500.0), 40)
    assert "native:" in remarks_under(report, "grid[1:-1] =") + remarks_under(report, "for _ in")
    assert "NumPy: " in remarks_under(report, "return np.") and "i0" in remarks_under(report, "return np.")
    assert "Verified" in str(report) and "no graph breaks" in str(report)
    kernel, *_, rest, whole = report.summary.times
    assert kernel[0].startswith("test_explain.py:") and (rest[0], whole[0]) == ("outside kernels", "the whole call")


def test_the_options_of_a_traced_function_hold():
    report = sot.explain(sot.trace(relax, backend="numpy"), np.arange(500.0), steps=40)
    assert "no native kernels" in str(report)
    assert "steps in Python" in remarks_under(report, "for _ in")
    assert "NumPy: np.add, np.multiply" in remarks_under(report, "grid[1:-1] =")


def test_a_break_has_its_cause_its_cost_and_a_hint(backend):
    report = sot.explain(sot.trace(checked, backend=backend, fullgraph=True), np.ones(4), 30)
    remark = remarks_under(report, "zlib.crc32(grid)")
    assert all(part in remark for part in ("[opaque-call]", "zlib.crc32", "each time the loop", "hint:"))
    assert "not verified" in str(report)


def test_recompiles_of_the_users_own_calls_are_listed(backend):
    traced = sot.trace(with_markup, backend=backend)
    traced(np.ones(3)), traced(np.ones(3, np.float32))
    report = str(sot.explain(traced, np.ones(3)))
    assert "1 recompile;" in report and "`x.dtype" in report and "one dtype" in report
    assert sot.stats(traced).compiles == 2


@pytest.mark.parametrize("function", [relax, checked])
def test_arguments_are_left_unchanged(function, backend):
    grid = np.arange(8.0) ** 2
    sot.explain(sot.trace(function, backend=backend), grid, 20)
    assert grid.tolist() == [n * n for n in range(8)]


def test_objects_and_random_streams_are_left_unchanged(backend):
    class Walker:
        def __init__(self):
            self.rng, self.path = np.random.default_rng(0), []

        @sot.trace(backend=backend)
        def step(self):
            self.path.append(self.rng.normal(size=2) * 2)

    walker = Walker()
    assert "Verified" in str(sot.explain(walker.step))
    assert (walker.path, walker.rng.random()) == ([], np.random.default_rng(0).random())


def test_a_data_frame_is_left_unchanged(backend):
    frame = pytest.importorskip("pandas").DataFrame({"a": [1.0, 2.0]})

    @sot.trace(backend=backend)
    def f(frame):
        frame["b"] = frame["a"] * 2

    sot.explain(f, frame)
    assert list(frame) == ["a"]


def test_output_happens_once(backend, capsys):
    sot.explain(sot.trace(lambda x: print(x + 1), backend=backend), np.ones(1))
    assert capsys.readouterr().out == "[2.]\n"


def test_the_functions_own_error_passes_through(backend):
    with pytest.raises(IndexError):
        sot.explain(sot.trace(lambda x: x[5], backend=backend), np.ones(2))
    with pytest.raises(TypeError, match="callable"):
        sot.explain(np.ones(2))


def test_a_function_without_source_is_still_explained(backend):
    report = sot.explain(sot.trace(eval("lambda x: np.i0(x)"), backend=backend), np.ones(4))
    assert "i0" in str(report) and "i0" in report.to_html()


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(backend):
    def renamed(x):
        return with_markup(x)

    renamed.__qualname__ = "</title><b id=name>"
    return sot.explain(sot.trace(renamed, backend=backend), np.ones(100))


def assert_is_inert_and_complete(page):
    assert {"svg", "table", "pre"} <= page.tags and not {"script", "img", "link"} & page.tags
    assert not {"src", "href", "id"} & page.attributes
    assert all(text in page.text for text in ('<script>document.title = "ran"', "<b id=name>"))
    assert all(f"IR after {name}" in page.text for name in ("tracing", *PASSES))


def test_the_page_and_the_notebook_cell_keep_source_as_text(report):
    assert_is_inert_and_complete(Page(report.to_html()))
    assert_is_inert_and_complete(Page(report._repr_html_()))
    assert "html" not in Page(report._repr_html_()).tags


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("backend", ["native"])
def test_the_page_loads_in_a_browser(report, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(report.to_html(), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), "--disable-sync", f"--user-data-dir={tmp_path}"]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    done = subprocess.run([*command, "--dump-dom", path.as_uri()], capture_output=True, text=True, timeout=120)
    assert_is_inert_and_complete(Page(done.stdout))


def test_every_reason_for_a_break_is_documented():
    docs = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    assert [reason.id for reason in Reason if reason.id not in docs] == []


def test_a_recompile_after_a_break_names_its_line():
    def f(values):
        total = 0
        for value in values:
            total += value
            sot.graph_break()
        return total

    text = " ".join(str(sot.explain(f, (1, 2.0, 3, False))).split())
    assert f"stopped being true at test_explain.py:{f.__code__.co_firstlineno + 4}" in text
    assert "the loop's item" in text and ".fields" not in text
