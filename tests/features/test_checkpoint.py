import json
import os
import struct
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pytest

import sot
from sot.__main__ import main
from sot.checkpoint import reader, transform, writer
from tests.features.test_acceptance import ramp, read_safetensors, same, same_items, write_safetensors


@pytest.fixture(params=[".safetensors", ".npz"])
def path(request, tmp_path):
    return tmp_path / f"model{request.param}"


def save(path, arrays, metadata=None):
    with writer(path, arrays, metadata) as file:
        for key in reversed(arrays):
            file.set_item(key, arrays[key])


def load(path):
    with reader(path) as file:
        return {key: file.get_item(key) for key in file.specs}


def test_round_trip_in_any_order(path):
    arrays = {
        "flag": np.array(True),
        "": np.zeros((0, 3)),
        "é/ß.npy": ramp(3, dtype=np.uint8),
        "transposed": ramp(700, 900).T,
        "wide rows": ramp(2, 2_000_000, dtype=np.int16)[::-1, ::-1],
        "broadcast": np.broadcast_to(np.complex64(1j), (3, 2)),
    }
    save(path, arrays)
    got = load(path)
    assert list(got) == list(arrays) and all(array.flags.writeable for array in got.values())
    same_items(got, arrays)
    same_items(dict(np.load(path)) if path.suffix == ".npz" else library().load_file(path), arrays)


def library():
    return pytest.importorskip("safetensors.numpy")


def test_big_endian_arrays_are_stored_little_endian(tmp_path):
    save(tmp_path / "a.safetensors", {"w": ramp(3, dtype=">f4"), "s": np.float64(2)})
    same_items(read_safetensors(tmp_path / "a.safetensors")[0], {"w": ramp(3), "s": np.array(2.0)})


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e8m0fnu"])
def test_extension_dtypes(name, tmp_path, monkeypatch):
    arrays = {"w": np.array([[1, 2], [4, 8]]).astype(getattr(pytest.importorskip("ml_dtypes"), name)).T}
    path = tmp_path / "a.safetensors"
    save(path, arrays)
    same_items(load(path), arrays)
    assert pytest.importorskip("safetensors").deserialize(path.read_bytes())[0][1]["data"] == arrays["w"].tobytes()
    with pytest.raises(TypeError):
        save(tmp_path / "a.npz", arrays)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(ImportError, match="ml_dtypes"):
        reader(path)


def test_npz_holds_text_and_records(tmp_path):
    arrays = {"text": np.array(["a", "bc"]), "records": np.zeros(2, [("π", "f4"), ("n", "i2")]), "z": np.ones(2, "c16")}
    with warnings.catch_warnings(action="ignore"):
        save(tmp_path / "a.npz", arrays)
        transform(lambda p: p, tmp_path / "a.npz", tmp_path / "a.npz")
    same_items(load(tmp_path / "a.npz"), arrays)


def test_every_truncation_is_refused_on_opening(path):
    save(path, {"a": ramp(3), "b": ramp(2, 2)})
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="truncated"):
            reader(path)


def test_any_damaged_byte_is_a_value_error_or_harmless(path):
    save(path, {"a": ramp(3), "b": ramp(2, 2)})
    data = path.read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x8C]) + data[at + 1 :])
        try:
            load(path)
        except ValueError as error:
            assert path.name in str(error)


def entry(shape, begin, end, dtype="U8"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"a": entry([2], 0, 2), "b": entry([3], 1, 4)}, "overlaps"),
        ({"a": entry([3], 1, 4)}, "gap"),
        ({"a": entry([3], 0, 3)}, "after its last"),
        ({"a": entry([3], 0, 4)}, "takes 3 bytes"),
        ({"a": entry([-2, -2], 0, 4)}, "valid"),
        ({"a": entry([True, 4], 0, 4)}, "valid"),
        ({"a": entry([4], 0, 4, "F4")}, "unsupported dtype"),
        ({"a": entry([4], 0, 4), "__metadata__": {"n": 1}}, "metadata"),
        ([], "not a JSON object"),
        ('{"a": 1, "a": 2}', "twice"),
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "cannot read", id="deep"),
    ],
)
def test_inconsistent_safetensors(header, cause, tmp_path):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + bytes(4))
    with pytest.raises(ValueError, match=cause):
        reader(tmp_path / "a.safetensors")


def test_a_huge_header_is_refused_unread(tmp_path):
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", 2**40))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("w.npy", b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**31))
    for name in "a.safetensors", "a.npz":
        with pytest.raises(ValueError, match="limit"):
            reader(tmp_path / name)


def test_object_arrays_are_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", w=np.array([{}]))
    with pytest.raises(ValueError, match="unpickle"):
        reader(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("specs", "metadata", "error"),
    [
        ({0: ramp(1)}, None, TypeError),
        ([ramp(1)], None, TypeError),
        ({"a": np.array([{}])}, None, TypeError),
        ({"a": sot.Spec((None,), "f4")}, None, ValueError),
        ({"a": ramp(1)}, {"n": 1}, TypeError),
        ({"a": ramp(1)}, "text", TypeError),
    ],
)
def test_bad_specs_leave_no_file(specs, metadata, error, path):
    with pytest.raises(error):
        writer(path, specs, metadata)
    assert not list(path.parent.iterdir())


def test_what_only_safetensors_refuses(tmp_path):
    for arrays, error in ({"__metadata__": ramp(1)}, ValueError), ({"z": np.ones(1, "c16")}, TypeError):
        with pytest.raises(error):
            save(tmp_path / "a.safetensors", arrays)


def test_misuse_of_a_writer(path):
    with writer(path, {"a": ramp(3)}) as file:
        with pytest.raises(KeyError):
            file.set_item("b", ramp(3))
        with pytest.raises(ValueError, match="'a'"):
            file.set_item("a", ramp(3, dtype=float))
        file.set_item("a", ramp(3))
        with pytest.raises(ValueError, match="twice"):
            file.set_item("a", ramp(3))
        assert not path.exists()
    with pytest.raises(ValueError, match="with"):
        file.set_item("a", ramp(3))
    with pytest.raises(ValueError, match="must end in"):
        writer(path.with_suffix(".pt"), {})


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
def test_permissions_follow_the_umask(path):
    previous = os.umask(0o027)
    try:
        save(path, {})
    finally:
        os.umask(previous)
    assert path.stat().st_mode & 0o777 == 0o640


def test_transform_in_place_with_arguments(path):
    save(path, {"w": ramp(3)})
    transform(lambda p, scale, *, name: {name: p["w"] * scale}, path, path, args=(2,), kwargs={"name": "v"})
    same_items(load(path), {"v": ramp(3) * 2})
    assert list(path.parent.iterdir()) == [path]


def test_a_failure_in_a_late_step_or_in_the_sync_leaves_the_old_file(path, monkeypatch):
    save(path, {"w": ramp(3), "at": np.array([5])})
    before = path.read_bytes()
    with pytest.raises(IndexError):
        transform(lambda p: {"a": p["w"], "b": p["w"][p["at"]]}, path, path)
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError):
        transform(lambda p: {}, path, path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_killed_writer_leaves_the_old_file(path):
    path.write_bytes(b"old")
    script = """if True:
        import os, sys, numpy as np, sot
        with sot.checkpoint.writer(sys.argv[1], {"a": np.ones(3)}) as file:
            file.set_item("a", np.ones(3))
            os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    assert path.read_bytes() == b"old"


def test_metadata_is_kept_replaced_or_dropped(tmp_path):
    src, dst = tmp_path / "in.safetensors", tmp_path / "out.safetensors"
    write_safetensors(src, {"w": ramp(3)}, {"a": "1"})
    for given, want in (None, {"a": "1"}), ({"b": "2"}, {"b": "2"}), ({}, {}):
        transform(lambda p: p, src, dst, metadata=given)
        assert read_safetensors(dst)[1] == want
    transform(lambda p: p, src, tmp_path / "out.npz")
    with pytest.raises(ValueError, match="metadata"):
        transform(lambda p: p, src, tmp_path / "out.npz", metadata={"a": "1"})


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    save("in.npz", {"w": ramp(2, 3)})
    lines = [
        "def flip(p): return {'w': p['w'].T}",
        "def typo(p): return {'w': p['v']}",
        "assert __name__ != '__main__'",
    ]
    (tmp_path / "script.py").write_text("\n".join(lines))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_command_converts_and_shows_progress_on_a_terminal(is_terminal, script, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["convert", "script.py:flip", "in.npz", "out.safetensors"]) == 0
    same(load("out.safetensors")["w"], ramp(2, 3).T)
    assert ("24/24 bytes" in capsys.readouterr().err) == is_terminal


@pytest.mark.parametrize(
    ("target", "src", "message"),
    [
        ("script.py", "in.npz", "SCRIPT.py:FUNCTION"),
        ("other.py:flip", "in.npz", "other.py"),
        ("script.py:flop", "in.npz", "no function 'flop'"),
        ("script.py:flip", "absent.npz", "absent.npz"),
        ("script.py:typo", "in.npz", "script.py:2: KeyError: 'v'"),
    ],
)
def test_the_command_names_what_is_wrong(target, src, message, script, capsys):
    assert main(["convert", target, src, "out.npz"]) == 1
    assert message in capsys.readouterr().err and not os.path.exists("out.npz")
