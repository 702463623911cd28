import pytest

from p4proto.paths import Root


@pytest.fixture
def root(tmp_path):
    root = Root(tmp_path / "root")
    root.create()
    return root
