import pytest

from sot.__main__ import main
from tests.interface.support import python, write_script

SCRIPT = """
    import sys, zlib
    import neighbour

    @sot.trace
    def digest(x):
        return zlib.crc32(x * 2)

    @sot.trace
    def never_called(x):
        return x

    digest(np.ones(3))
    print(__name__, sys.argv[1:])
    sys.exit(neighbour.STATUS)
"""


def exit_status(*words):
    with pytest.raises(SystemExit) as caught:
        main(words)
    return caught.value.code


def test_help_lists_the_commands(capsys):
    assert exit_status("--help") == 0
    printed = capsys.readouterr().out
    assert all(command in printed for command in ("demo", "convert", "run", "cache"))


def test_version(capsys):
    assert exit_status("--version") == 0
    assert capsys.readouterr().out.startswith("sot ")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ((), "COMMAND"),
        (("compile",), "compile"),
        (("demo", "--fast"), "--fast"),
        (("run", "missing.py"), "missing.py"),
        (("run", __file__, "--html", "missing/report.html"), "missing/report.html"),
    ],
)
def test_bad_usage_is_named(words, named, capsys):
    assert exit_status(*words) == 2
    assert named in capsys.readouterr().err


def test_the_demo_agrees_with_numpy(capsys):
    assert main(["demo", "--quick"]) == 0
    assert capsys.readouterr().out.count("agree") == 4


def test_the_cache_is_shown_and_cleared_and_other_files_stay(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "cache"
    monkeypatch.setenv("SOT_CACHE_DIR", str(folder))

    def printed(action):
        assert main(["cache", action]) == 0
        return capsys.readouterr().out

    assert "entries: 0" in printed("clear") and str(folder) in printed("info")
    python(write_script(tmp_path, "sot.trace(lambda x: x * x + 1)(np.ones(100))"))
    (folder / "notes.txt").touch()
    assert "entries: 0" not in printed("info")
    assert "entries: 0" in printed("clear")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_run_behaves_as_python_and_then_reports(tmp_path):
    (tmp_path / "neighbour.py").write_text("STATUS = 3")
    page = tmp_path / "report.html"
    done = python("-m", "sot", "run", write_script(tmp_path, SCRIPT), "-n", "5", "--html", page, "--", "--html")
    assert (done.returncode, done.stdout) == (3, "__main__ ['-n', '5', '--html']\n")
    for report in done.stderr, page.read_text(encoding="utf-8"):
        assert "[opaque-call]" in report and "digest" in report and "never_called" not in report


def test_run_says_when_nothing_was_traced_and_shows_the_error(tmp_path):
    done = python("-m", "sot", "run", write_script(tmp_path, "raise KeyError('mine')"))
    assert done.returncode == 1
    assert "compiled no function" in done.stderr and "KeyError: 'mine'" in done.stderr
