import pytest

from actors.cli.clean import unapplied_work

KEPT = {"changed_files": ["a"]}
APPLIED = KEPT | {"applied": True}
AFRESH = {"carried": False}


@pytest.mark.parametrize(
    ("turns", "spared"),
    [
        ([KEPT], [0]),
        ([APPLIED, KEPT], [1]),
        ([KEPT | {"undone": True}], []),
        ([KEPT, KEPT, APPLIED], []),
        ([KEPT, {"applied": True}], [0]),
        ([KEPT, APPLIED | {"session": "other"}], [0]),
        ([KEPT, APPLIED | {"project": "/other"}], [0]),
        ([KEPT, APPLIED | AFRESH], [0]),
        ([KEPT, APPLIED | AFRESH, APPLIED | AFRESH], [0]),
        ([KEPT, KEPT | AFRESH, APPLIED], [0]),
    ],
)
def test_work_is_spared_until_it_has_landed(turns, spared):
    usual = {"session": "s", "project": "/tide", "carried": True}
    usual |= {"changed_files": [], "applied": False, "undone": False}
    assert list(unapplied_work([usual | turn | {"turn_id": n} for n, turn in enumerate(turns)])) == spared
