"""GitHub's own OpenAPI description: it checks requests, and completes and checks replies."""

import json
from functools import cache

from jsonschema import Draft4Validator

from tests.support import NODE_MODULES

SPEC = NODE_MODULES / "@octokit/openapi/generated/api.github.com.json"
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def _with_null(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if node.get("nullable") is True:
        return {"anyOf": [{k: v for k, v in node.items() if k != "nullable"}, {"type": "null"}]}
    return node


@cache
def _spec():
    return json.loads(SPEC.read_bytes(), object_hook=_with_null)


def _resolved(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return _spec()["components"][kind][name]


def _validate(value, schema):
    Draft4Validator({**schema, "components": _spec()["components"]}).validate(value)


def check_request(method, template, request):
    operation = _spec()["paths"][template][method.lower()]
    known = {p["name"]: p for p in map(_resolved, operation.get("parameters", ()))}
    for name, value in request.query.items():
        assert value in known[name]["schema"].get("enum", [value]), (name, value)
    if request.json:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        _validate(request.json, schema)
        assert request.json.keys() <= _first_choice(schema)["properties"].keys()


def complete_reply(method, template, status, given):
    """`given`, whose every field must be GitHub's, with blanks for the other required ones."""
    response = _resolved(_spec()["paths"][template][method.lower()]["responses"][str(status)])
    if isinstance(given, bytes):
        return given
    schema = response["content"]["application/json"]["schema"]
    _validate(reply := _completed(given, schema), schema)
    return reply


def _first_choice(schema):
    schema = _resolved(schema)
    choices = schema.get("anyOf") or schema.get("oneOf")
    return _first_choice(choices[0]) if choices else schema


def _completed(given, schema):
    schema = _first_choice(schema)
    if isinstance(given, list):
        return [_completed(item, schema["items"]) for item in given]
    if not isinstance(given, dict):
        return given
    fields = schema.get("properties", {})
    blanks = {
        name: _blank(fields[name]) for name in schema.get("required", ()) if name not in given
    }
    return blanks | {name: _completed(value, fields[name]) for name, value in given.items()}


def _blank(schema):
    if {"type": "null"} in _resolved(schema).get("anyOf", ()):
        return None
    schema = _first_choice(schema)
    if "enum" in schema:
        return schema["enum"][0]
    return BLANKS[schema["type"]] if schema.get("type") in BLANKS else _completed({}, schema)
