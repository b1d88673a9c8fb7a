"""Checks that the client of the first release still works against today's service.

`released_client.json` was recorded from that client. `calls` has requests exactly as it sent them, and `$defs` has the
JSON schemas of the replies that it accepts. That client is installed elsewhere and cannot change, so when one of these
tests fails, change the service and not the file.
"""

import base64
import json
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import Field, create_model

from memesift_client import replies
from tests.support.gateway import gateway
from tests.support.traffic import post

RECORDING = Path(__file__).with_name("released_client.json").read_text()
RELEASED = json.loads(RECORDING)


def released_schema(name):
    return {"$ref": f"#/$defs/{name}", "$defs": RELEASED["$defs"]}


def test_the_gateway_accepts_its_requests_and_gives_replies_that_it_can_parse(tmp_path):
    picture = base64.b64decode(RELEASED["calls"][0]["json"]["image"])
    with gateway(tmp_path) as running:
        verdict_id = post(running.home, 1, image=picture, ref="post-1")
        for call in json.loads(RECORDING.replace("VERDICT_ID", verdict_id))["calls"]:
            response = running.http.request(call["method"], call["url"], json=call.get("json"))
            assert response.status_code == call["status"], (call, response.text)
            jsonschema.validate(response.json(), released_schema(call["reply"]))


def alternatives(schema, definitions):
    if "$ref" in schema:
        return alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return [each for option in schema["anyOf"] for each in alternatives(option, definitions)]
    return [schema]


def incompatibilities(today, released, definitions, path):
    """Yields the path of each part of today's schema that allows a value which the released schema refuses."""
    accepted = {each["type"]: each for each in alternatives(released, RELEASED["$defs"])}
    for new in alternatives(today, definitions):
        old = accepted.get(new.get("type"))
        if old is None or any(key in old and old[key] != new.get(key) for key in ("format", "minimum", "maximum")):
            yield path
        elif "enum" in old:
            if not set(new.get("enum", [new.get("const")])) <= set(old["enum"]):
                yield path
        elif "items" in old:
            yield from incompatibilities(new["items"], old["items"], definitions, path)
        elif "properties" in old:
            for name, field in old["properties"].items():
                if name in new["properties"]:
                    yield from incompatibilities(new["properties"][name], field, definitions, f"{path}.{name}")
                else:
                    yield f"{path}.{name}"


def breaking_changes(model, name):
    today = model.model_json_schema(mode="serialization")
    return list(incompatibilities(today, released_schema(name), today.get("$defs", {}), name))


@pytest.mark.parametrize("name", ["Verdict", "Refusal", "Label", "LabelReceipt", "ReviewReceipt", "History"])
def test_no_reply_has_lost_a_field_or_gained_a_value_that_it_refuses(name):
    assert breaking_changes(getattr(replies, name), name) == []


def test_a_verdict_has_no_field_by_which_it_would_be_taken_for_a_refusal():
    assert "error" not in replies.Verdict.model_json_schema(mode="serialization")["properties"]


@pytest.mark.parametrize(
    ("fields", "broken"),
    [
        ({"decided_by": str}, []),
        ({"source": Literal["model", "review", "judge"]}, ["History.source"]),
        ({"source": str}, ["History.source"]),
        ({"score": float | None}, ["History.score"]),
        ({"score": Annotated[float, Field(exclude=True)]}, ["History.score"]),
        ({"labels": list[create_model("Later", __base__=replies.Label, scope=str)]}, ["History.labels.scope"]),
    ],
)
def test_the_comparison_finds_a_breaking_change_and_allows_a_new_field(fields, broken):
    assert breaking_changes(create_model("History", __base__=replies.History, **fields), "History") == broken
