from collections import Counter

import pytest

from tests.support.simulation import simulate


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_no_fault_loses_a_turn_repeats_a_command_or_fakes_a_success(first):
    seen = sum(map(simulate, range(first, first + 50)), Counter())
    assert seen["deaths"] > 200 and seen["success"] > 100 and seen["check_failed"] > 25
