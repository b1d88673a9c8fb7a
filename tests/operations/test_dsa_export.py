"""Checks exported statements against the rules of the DSA Transparency Database's API, as of 1 July 2025.

`RULES` restates those rules as a JSON schema, for a removal on the ground of a platform's own terms.
"""

import hashlib
import json
from datetime import UTC, datetime

import jsonschema
import pytest

from memesift.inputs.pictures import decode_picture
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.policies.shipped import shipped_names
from memesift.schema.hash_list import ListRule
from memesift.schema.quarantine import QuarantineRequest
from tests.support.commands import run
from tests.support.copies import mirrored, original, send
from tests.support.homes import let_days_pass
from tests.support.policies import add_policy
from tests.support.traffic import label, post, request

pytestmark = pytest.mark.usefixtures("either_store")


def one_of(prefix, names):
    return {"enum": [prefix + name for name in names.split()]}


def some_of(prefix, names):
    return {"type": "array", "minItems": 1, "items": one_of(prefix, names)}


def text(most):
    return {"type": "string", "minLength": 1, "maxLength": most}


FIELDS = {
    "decision_visibility": some_of(
        "DECISION_VISIBILITY_CONTENT_", "REMOVED DISABLED DEMOTED AGE_RESTRICTED INTERACTION_RESTRICTED LABELLED"
    ),
    "decision_ground": {"const": "DECISION_GROUND_INCOMPATIBLE_CONTENT"},
    "incompatible_content_ground": text(500),
    "incompatible_content_explanation": text(2000),
    "decision_facts": text(5000),
    "content_type": some_of("CONTENT_TYPE_", "APP AUDIO IMAGE PRODUCT SYNTHETIC_MEDIA TEXT VIDEO"),
    "category": one_of(
        "STATEMENT_CATEGORY_",
        """ANIMAL_WELFARE CONSUMER_INFORMATION CYBER_VIOLENCE CYBER_VIOLENCE_AGAINST_WOMEN
        DATA_PROTECTION_AND_PRIVACY_VIOLATIONS ILLEGAL_OR_HARMFUL_SPEECH INTELLECTUAL_PROPERTY_INFRINGEMENTS
        NEGATIVE_EFFECTS_ON_CIVIC_DISCOURSE_OR_ELECTIONS NOT_SPECIFIED_NOTICE OTHER_VIOLATION_TC PROTECTION_OF_MINORS
        RISK_FOR_PUBLIC_SECURITY SCAMS_AND_FRAUD SELF_HARM UNSAFE_AND_PROHIBITED_PRODUCTS VIOLENCE""",
    ),
    "territorial_scope": some_of(
        "", "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK"
    ),
    "content_date": {"format": "date", "pattern": "^20[0-3]"},
    "application_date": {"format": "date", "pattern": "^20[23]"},
    "source_type": one_of("SOURCE_", "ARTICLE_16 TRUSTED_FLAGGER TYPE_OTHER_NOTIFICATION VOLUNTARY"),
    "automated_detection": one_of("", "Yes No"),
    "automated_decision": one_of("AUTOMATED_DECISION_", "FULLY PARTIALLY NOT_AUTOMATED"),
    "puid": text(500) | {"pattern": "^[a-zA-Z0-9_-]+$"},
}
RULES = {
    "required": list(FIELDS),
    "properties": FIELDS | {"content_language": {"type": "string", "pattern": "^[A-Z]{2}$"}},
    "additionalProperties": False,
}


@pytest.fixture
def export(tmp_path):
    def command(*flags):
        file = tmp_path / "statements.jsonl"
        rows = run("data", "export", "statements", "--output", file, *flags, "--json").json()["rows"]
        statements = list(map(json.loads, file.read_text().splitlines()))
        for each in statements:
            jsonschema.validate(each, RULES, format_checker=jsonschema.FormatChecker())
        assert len({each["puid"] for each in statements}) == rows
        return statements

    return command


def test_every_kind_of_removal_follows_the_rules_and_holds_nothing_personal(home, export):
    personal = {"text": "zebra words for the storm", "ref": "ref-zebra", "sender": "zebra-7", "language": "de"}
    reported = send(home, original(), **personal).id
    request(home, reported, context="A zebra's report.", image=original())
    label(home, reported, True, who="Zebra", reason="A zebra's reason.")
    send(home, mirrored(), personal["text"], language="nso")
    blocked = send(home, original(2), decision="block").id
    rule = ListRule(name="zebra", policy="hate", action="block", distance=31)
    home.hash_lists.save(rule, decode_picture(original(3)).pdq_variants[:32])
    send(home, original(3))
    quarantine(home, QuarantineRequest(id=send(home, original(4)).id, who="Zebra", reason="A zebra's case."))
    undo_label(home, label(home, send(home, original(5)).id, True).label_id, "Zebra")

    statements = export()
    said = ("source_type", "automated_detection", "automated_decision")
    assert [(*(each[name] for name in said), each.get("content_language")) for each in statements] == [
        ("SOURCE_TYPE_OTHER_NOTIFICATION", "No", "AUTOMATED_DECISION_NOT_AUTOMATED", "DE"),
        ("SOURCE_VOLUNTARY", "Yes", "AUTOMATED_DECISION_PARTIALLY", None),
        ("SOURCE_VOLUNTARY", "Yes", "AUTOMATED_DECISION_FULLY", None),
        ("SOURCE_VOLUNTARY", "Yes", "AUTOMATED_DECISION_FULLY", None),
        ("SOURCE_VOLUNTARY", "Yes", "AUTOMATED_DECISION_NOT_AUTOMATED", None),
    ]
    assert not any(word in json.dumps(statements).lower() for word in ("zebra", "quarantine", reported, blocked))
    assert (
        statements[2]["puid"] == hashlib.sha256(f"{blocked} {statements[2]['application_date']}".encode()).hexdigest()
    )
    assert export() == statements


def test_each_policy_has_a_category_that_the_database_knows(home, export):
    add_policy(home, statement="x" * 2000)
    for seed, name in enumerate(names := [*shipped_names(), "sunshine"]):
        home.policies.enable(name)
        post(home, seed, others={name: "block"})
    categories = dict(
        zip(names, (each["category"].removeprefix("STATEMENT_CATEGORY_") for each in export()), strict=True)
    )
    assert (categories["hate"], categories["sunshine"]) == ("ILLEGAL_OR_HARMFUL_SPEECH", "OTHER_VIOLATION_TC")


def test_a_period_chooses_by_the_time_of_the_removal_and_not_of_the_post(home, export):
    late, confirmed = post(home, 1), post(home, 2, decision="block")
    let_days_pass(home, 3)
    began = datetime.now(UTC).isoformat()
    label(home, late, True)
    label(home, confirmed, True)
    [since], [until] = export("--since", began), export("--until", began)
    assert since["content_date"] == until["application_date"] < since["application_date"]


def test_a_removal_stays_automated_when_a_person_rejects_its_appeal(home, export):
    verdict = post(home, 1, decision="block")
    [before] = export()
    request(home, verdict, kind="appeal")
    label(home, verdict, True)
    assert (export(), before["automated_decision"]) == ([before], "AUTOMATED_DECISION_FULLY")


def test_a_post_that_is_sent_again_is_exported_once_under_the_day_of_its_removal(home, export):
    post(home, 1, decision="block", ref="post")
    let_days_pass(home, 3)
    [before] = export()
    post(home, 1, decision="block", ref="post")
    [after] = export()
    assert after | {"puid": before["puid"]} == before
