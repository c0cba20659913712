"""What every test shares: a disk cache of its own, and the two backends."""

import os
import shutil
import tempfile

import pytest

# Set before sot is imported, and inherited by child processes, so that no test touches the user's cache.
_CACHE = os.environ["SOT_CACHE_DIR"] = tempfile.mkdtemp(prefix="sot-tests-")
os.environ.pop("SOT_DISABLE", None)


def pytest_unconfigure():
    shutil.rmtree(_CACHE, ignore_errors=True)


@pytest.fixture(params=["native", "numpy"])
def backend(request):
    return request.param
