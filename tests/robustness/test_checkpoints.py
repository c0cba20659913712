"""A damaged checkpoint is a ValueError, and costs little memory and time."""

import io
import json
import random
import re
import signal
import struct
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

from sot.checkpoint import reader, writer
from tests.robustness.support import linux_only, run_apart

ARRAYS = {"a": np.arange(6.0).reshape(2, 3), "b": np.ones(40, "i2"), "c": np.zeros((0, 3), "f4"), "d": np.array(True)}
NUMBERS = [0, 1, -1, 3, 2**31, 2**32 - 1, 2**40, 2**62, 2**63, 2**64 - 1, 10**30]
JSON_VALUES = [*NUMBERS, None, True, 1.5, "", "F64", "BF16", "\ud800", [], {}, [[]], [2**40, 0], [1] * 70, [0, 2**62]]
LITERALS = [
    *map(str, NUMBERS),
    *["None", "()", "[]", "{}", "{[]}", "1.5", "1L", "(True,)", "(0, 2**62)", f"(0, {2**62}, {2**62})", "'O'", "'V0'"],
    *["'U999999999'", "'(9,9)f8'", "'f8,,'", "'M8[9x]'", "'T'", "'a2'", "('f8',)", "('f8', -1)", "('f8', (2, 3))"],
    *["[()]", "[('x',)]", "[('x', 'f8', 99999999999)]", "[('x', 'f8'), ('x', 'f8')]", "[(1, 2)]", "'\\q'"],
    *["-" * 9000 + "1", "(" * 4000, "1+" * 4000 + "1", "[" * 150 + "]" * 150],
]
COMPRESSIONS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


def scrambled(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([0, 0, 1, 1, 3])):
        at, width = rng.randrange(len(data) + 1), rng.choice([1, 2, 4, 8])
        number = (rng.choice(NUMBERS) % 256**width).to_bytes(width, "little")
        data[at : at + rng.choice([width, width, width, 0, 30])] = rng.choice([number, rng.randbytes(width)])
    return bytes(data)


def safetensors_of(header, body):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


def odd_safetensors(rng, sound):
    end = 8 + struct.unpack_from("<Q", sound)[0]
    header = place = json.loads(sound[8:end])
    for _ in range(rng.randint(1, 3)):
        if isinstance(place, dict | list) and place:
            owner, key = place, rng.choice(list(place if isinstance(place, dict) else range(len(place))))
            place = owner[key]
    owner[key] = rng.choice([place, *rng.sample(JSON_VALUES, 3)])
    return safetensors_of(header, sound[end:])


def npy_of(descr, order, shape, body=b""):
    text = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + body


def npz_of(members, compression, **claims):
    """`claims` replace what the archive's directory says of each member."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for key, member in members.items():
            archive.writestr(f"{key}.npy", member)
            for name, value in claims.items():
                setattr(archive.filelist[-1], name, value)
    return data.getvalue()


def odd_npz(rng, sound):
    members = {}
    for key, array in rng.sample(sorted(ARRAYS.items()), 2):
        fields = [repr(array.dtype.str), False, array.shape]
        if rng.random() < 0.4:
            fields[rng.choice([0, 0, 1, 2, 2])] = rng.choice(LITERALS)
        member = npy_of(*fields, array.tobytes())
        members[key] = scrambled(rng, member) if rng.random() < 0.2 else member
    claim = {rng.choice(["file_size", "compress_size", "header_offset"]): rng.choice(NUMBERS) % 2**64}
    return npz_of(members, rng.choice(COMPRESSIONS[:2] * 5 + COMPRESSIONS[2:]), **claim if rng.random() < 0.2 else {})


def costly_files(suffix):
    """Small files that ask for much."""
    if suffix == ".safetensors":
        yield safetensors_of({"a": {"dtype": "U8", "shape": [2**62] * 300_000, "data_offsets": [0, 0]}}, b"")
        yield safetensors_of({"a": {"dtype": "U8", "shape": [2**40], "data_offsets": [0, 2**40]}}, b"")
        yield struct.pack("<Q", 10**6) + b"[" * 10**6
        return
    member = npy_of("'u1'", False, (2**40,))
    for compression in COMPRESSIONS:
        yield npz_of({"a": member}, compression, file_size=len(member) + 2**40)
        yield npz_of({"a": member + bytes(9000)}, compression, file_size=len(member) + 2**40, compress_size=2**41)


def is_readable(path, data):
    path.unlink()  # Overwriting a file makes some file systems wait for the disk.
    path.write_bytes(data)
    try:
        with reader(path) as file:
            for key, spec in file.specs.items():
                array = file.get_item(key)
                assert (array.shape, array.dtype) == (spec.shape, spec.dtype)
    except ValueError as error:
        assert path.name in str(error)
        return False
    return True


def read_damaged_files(name, count):
    import resource

    path, rng = Path(name), random.Random(0)
    with writer(path, ARRAYS, {"note": "x"} if path.suffix == ".safetensors" else None) as file:
        for key, array in ARRAYS.items():
            file.set_item(key, array)
    sound, odd = path.read_bytes(), odd_npz if path.suffix == ".npz" else odd_safetensors
    warnings.simplefilter("ignore")  # NumPy warns of headers in an old style.
    mapped = int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (200 << 20),) * 2)
    signal.setitimer(signal.ITIMER_PROF, 20 + count / 500)  # In processor time.
    assert not any(is_readable(path, data) for data in costly_files(path.suffix))
    readable = sum(is_readable(path, scrambled(rng, odd(rng, sound))) for _ in range(count))
    assert count / 50 < readable < count / 2


@linux_only
@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
def test_fuzzed_files_under_a_cap_on_memory_and_time(suffix, tmp_path):
    pytest.importorskip("ml_dtypes")
    run_apart(read_damaged_files, str(tmp_path / f"model{suffix}"), 4000)


def test_an_array_that_compresses_as_well_as_any_can_is_read(tmp_path):
    np.savez_compressed(tmp_path / "zeros.npz", a=np.zeros(20_000_000, "u1"))
    with reader(tmp_path / "zeros.npz") as file:
        assert file.get_item("a").shape == (20_000_000,)
