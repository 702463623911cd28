import tempfile
from pathlib import Path

import pytest

from tests.support.sandbox import BUBBLEWRAPS, CONFINED, EVERY_WAY, LANDLOCK, Box


@pytest.fixture(params=BUBBLEWRAPS)
def box(request, tmp_path):
    return Box(tmp_path, request.param)


@pytest.fixture(params=[LANDLOCK])
def landlocked(request, tmp_path):
    return Box(tmp_path, request.param)


@pytest.fixture(params=EVERY_WAY)
def any_box(request, tmp_path):
    return Box(tmp_path, request.param)


@pytest.fixture(params=CONFINED)
def exposed(request):
    """Its folders are outside /tmp, where a private /tmp does not hide them by luck."""
    with tempfile.TemporaryDirectory(prefix="p4-test-", dir=Path.home()) as folder:
        yield Box(Path(folder), request.param)
