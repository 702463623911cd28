import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.common.loose_json import json_objects

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**18), 10**18) | st.floats(-1e30, 1e30) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES, st.sampled_from([json.dumps, repr]))
def test_an_object_reads_back_whole_and_never_from_a_prefix(value, write):
    text = write({"verdict": value})
    assert list(json_objects(f"So {{ it is: {text}.")) == [{"verdict": value}]
    assert not any(list(json_objects(text[:length])) for length in range(len(text)))


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ('{"a": {"b": 1}} and [{"c": 2,}]', [{"a": {"b": 1}}, {"c": 2}]),
        ('{"a": oops, "b": {"c": 1}} {"d": 2}', [{"d": 2}]),
        (r'{"a": "\bx\d\n"}', [{"a": "\\bx\\d\n"}]),
        ('{"a": """x "y"\nz"""}', [{"a": 'x "y"\nz'}]),
        ('{"a": 1, "a": 2}', []),
        ('{"a":' * 100 + "1" + "}" * 100, []),
    ],
)
def test_slips(text, objects):
    assert list(json_objects(text)) == objects
