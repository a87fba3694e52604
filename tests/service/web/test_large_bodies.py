"""A body is counted before it is parsed, so a huge bad one costs little more than its bytes."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from service.inference.schemas import InferRequest
from service.kit.errors import TooLargeError
from service.kit.settings import Limits
from service.web import large_json
from tests.support.server import ok, refused

SIZE = 4 * 2**20
TWO = Limits(max_records=2, max_columns=2)
TEXT = st.text('\\"[]{},:é a', max_size=6)
VALUES = st.recursive(
    TEXT | st.integers() | st.floats(allow_nan=False) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


def filled(start, item, end):
    return start + b",".join([item] * (SIZE // (len(item) + 1))) + end


@pytest.mark.parametrize(
    ("path", "parts", "status"),
    [
        ("/v1/models/loans/predict", (b'{"records": [', b"1", b"]}"), 413),
        ("/v1/models/loans/predict", (b'{"records": [{"a": [', b"{}", b"]}]}"), 413),
        ("/v1/models/loans/predict", (b'{"records": [', b"[" + b"1," * 999 + b"1]", b"]}"), 413),
        ("/v1/models/loans/outcomes", (b'{"outcomes": [', b'{"a":1}', b"]}"), 413),
        ("/v2/models/loans/infer", (b'{"inputs": [{"shape": [', b'""', b"]}]}"), 413),
        ("/v1/models", (b"{", b'"a":1', b"}"), 413),
        ("/v1/audits", (b'{"records": [', b"[]", b"]}"), 422),
        ("/v1/audits", (b'{"sensitive": [', b'"a long name of a column"', b"]}"), 413),
        ("/sign-in", (b"key=", b"%41", b""), 413),
    ],
)
def test_a_long_list_is_refused_before_it_takes_memory(api, path, parts, status):
    body = filled(*parts)
    api.post(path, content=b"{}")  # whatever a first call loads
    tracemalloc.start()
    try:
        assert api.post(path, content=body).status_code == status
        assert tracemalloc.get_traced_memory()[1] < 3 * SIZE
    finally:
        tracemalloc.stop()


def test_the_refusal_names_the_field_and_the_setting(api):
    response = api.post("/v1/models/loans/predict", content=filled(b'{"records":[', b"1", b"]}"))
    assert "EVENHAND_MAX_RECORDS" in refused(response, 413, "too_many_records")
    assert response.json()["field"] == "records"


def test_an_audit_takes_more_records_than_a_prediction(api):
    records = [{"d": number % 2, "s": number % 3} for number in range(12_000)]
    body = {"records": records, "decision": "d", "favorable": 1, "sensitive": "s"}
    audit = ok(api.post("/v1/audits", content=json.dumps(body, separators=(",", ":"))), 201)
    assert audit["rows"]["analyzed"] == 12_000


@pytest.mark.parametrize("end", [b"", b'"\xff"}', b'"\\ud800"}', b"[" * 300 + b"]" * 300 + b"}"])
def test_a_large_body_is_read_as_strictly_as_a_small_one(api, end):
    body = b" " * 100_000 + b'{"name": ' + end
    refused(api.post("/v1/models", content=body), 422, "invalid_json")


def longest(value):
    if not isinstance(value, list | dict):
        return 0
    return max([len(value), *map(longest, value.values() if isinstance(value, dict) else value)])


@given(VALUES, st.integers(3, 40))
def test_items_are_counted_as_a_parser_would(value, block_bytes):
    body = json.dumps(value).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "_BLOCK_BYTES", block_bytes)
        patch.setattr(large_json, "_ITEMS_ALWAYS_READ", 0)
        if longest(value) <= 2:
            assert large_json.read_large(body, TWO, None) == value
        else:
            with pytest.raises(TooLargeError):
                large_json.read_large(body, TWO, None)


def test_many_short_lists_are_refused_too(monkeypatch):
    monkeypatch.setattr(large_json, "_ITEMS_ALWAYS_READ", 0)
    value = []
    for _ in range(8):
        value = {"a": value, "b": value}
    with pytest.raises(TooLargeError, match="200 lists and objects"):
        large_json.read_large(json.dumps(value).encode(), TWO, None)


def test_bad_tensors_are_described_by_the_first():
    with pytest.raises(ValidationError) as refusal:
        InferRequest.model_validate({"inputs": [{"shape": [""] * 100}] * 100, "outputs": [1] * 100})
    assert refusal.value.error_count() < 10
