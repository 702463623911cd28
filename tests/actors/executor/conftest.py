import os

import pytest

from actors.executor.sandbox.bubblewrap import why_unusable
from tests.support.executor import Desk


@pytest.fixture
def desk(tmp_path):
    if problem := why_unusable(os.environ["PATH"]):
        pytest.skip(f"a private copy needs bubblewrap: {problem}")
    desk = Desk(tmp_path)
    yield desk
    desk.clear()
