"""A program written against any release must keep working."""

import json
import lzma
from copy import deepcopy
from pathlib import Path

import pytest

from tests.support.in_process import Service
from tests.support.server import ok
from tests.system.releases.surface import surface

RECORDS = sorted(Path(__file__).parent.glob("*.surface.json.xz"))
# Bounds of a request, and whether a larger number admits more.
BOUNDS = {f"{end}{of}": end == "max" for end in ("min", "max") for of in ("Items", "Length")}
BOUNDS |= {"minimum": False, "exclusiveMinimum": False, "maximum": True, "exclusiveMaximum": True}


@pytest.fixture(scope="module")
def now(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("surface")) as service:
        return surface(ok(service.api.get("/openapi.json")))


@pytest.fixture(params=RECORDS, ids=lambda path: path.name)
def then(request):
    return json.loads(lzma.decompress(request.param.read_bytes()))


class Documents:
    """Finds what the later OpenAPI document has taken from the earlier."""

    def __init__(self, then, now):
        self.then, self.now = then, now

    def breaks(self):
        for path, operations in self.then["paths"].items():
            for method, old in operations.items():
                where = f"{method} {path}"
                if new := self.now["paths"].get(path, {}).get(method):
                    yield from self._of_operation(old, new, where)
                else:
                    yield f"{where} is gone"

    def _of_operation(self, old, new, where):
        if not {*(old.get("x-roles") or ())} <= {*(new.get("x-roles") or ())}:
            yield f"{where} admits fewer roles"
        yield from self._of_schema(_as_object(old), _as_object(new), where, sent=True)
        for status, answer in old["responses"].items():
            for kind, content in answer.get("content", {}).items():
                later = new["responses"].get(status, {}).get("content", {}).get(kind)
                if later is None:
                    yield f"{where} no longer answers {status} with {kind}"
                elif "schema" in content:
                    yield from self._of_schema(
                        content["schema"], later["schema"], where, sent=False
                    )

    def _of_schema(self, old, new, where, *, sent):
        """Each shape that was sent is still taken. Each that was answered is still offered."""
        for shape in _shapes(old, self.then):
            alike = [
                s for s in _shapes(new, self.now) if s.get("type") in (None, shape.get("type"))
            ]
            faults = [[*self._of_shape(shape, each, where, sent=sent)] for each in alike]
            yield from min(faults, key=len, default=[f"{where} is no longer {shape.get('type')}"])

    def _of_shape(self, old, new, where, *, sent):
        if "enum" in new and not {*old.get("enum", [object()])} <= {*new["enum"]}:
            yield f"{where} has lost a value"
        required = [{*each.get("required", ())} for each in (old, new)]
        if names := required[1] - required[0] if sent else required[0] - required[1]:
            yield f"{where} has changed whether {sorted(names)} must be there"
        for bound, rising in BOUNDS.items() if sent else ():
            before, after = old.get(bound), new.get(bound)
            if after not in (None, before) and (before is None or (after > before) != rising):
                yield f"{where} has a tighter {bound}"
        for name, field in old.get("properties", {}).items():
            if (later := new.get("properties", {}).get(name)) is None:
                yield f"{where}.{name} is gone"
            else:
                yield from self._of_schema(field, later, f"{where}.{name}", sent=sent)
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                yield from self._of_schema(old[key], new[key], where, sent=sent)


def _as_object(operation):
    """An operation's parameters and body, as the fields of one request."""
    given = {f"{p['in']} {p['name']}": p for p in operation.get("parameters", ())}
    for kind, content in operation.get("requestBody", {}).get("content", {}).items():
        given[kind] = content | {"required": operation["requestBody"].get("required")}
    return {
        "properties": {name: each["schema"] for name, each in given.items()},
        "required": [name for name, each in given.items() if each.get("required")],
    }


def _shapes(schema, document):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _shapes(document["components"]["schemas"][name], document)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [shape for each in choices for shape in _shapes(each, document)]
    return [schema | {"enum": [schema["const"]]} if "const" in schema else schema]


def test_routes_and_fields_remain(then, now):
    assert list(Documents(then["openapi"], now["openapi"]).breaks()) == []


@pytest.mark.parametrize(
    ("schema", "harm"),
    [
        ("PredictRequest", lambda schema: schema["properties"].pop("explain")),
        ("PredictRequest", lambda schema: schema["required"].append("explain")),
        ("PredictRequest", lambda schema: schema["properties"]["records"].update(maxItems=5)),
        ("Job", lambda schema: schema["properties"]["status"]["enum"].pop()),
        ("Job", lambda schema: schema["properties"]["progress"].update(type="string")),
    ],
)
def test_a_break_would_be_found(then, schema, harm):
    harmed = deepcopy(then["openapi"])
    harm(harmed["components"]["schemas"][schema])
    assert list(Documents(then["openapi"], harmed).breaks())


def test_settings_remain(then, now):
    assert then["settings"].items() <= now["settings"].items()


@pytest.mark.parametrize("kind", ["commands", "library"])
def test_flags_and_arguments_remain(then, now, kind):
    for name, earlier in then[kind].items():
        later = now[kind][name]
        assert [flag for flag in earlier if flag not in later] == [], name
        for flag, given in later.items():
            assert not given["required"] or earlier.get(flag, {}).get("required"), (name, flag)
            # What was absent may be anything now, as when a flag comes to repeat.
            kept = {k: v for k, v in earlier.get(flag, {}).items() if k != "required"}
            kept = {k: v for k, v in kept.items() if v is not None and (k, v) != ("repeats", False)}
            assert kept.items() <= given.items(), (name, flag)
