import pytest

from tests.actors.lock.harness import Bench, Stub


@pytest.fixture
def stub():
    stub = Stub()
    yield stub
    stub.stop()


@pytest.fixture
def lock(tmp_path, stub):
    return Bench(tmp_path, stub.url)


@pytest.fixture
def other_root(tmp_path, stub):
    return Bench(tmp_path, stub.url)
