import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from memesift.inputs.memes import make_meme
from memesift.inputs.policy_classifier import checked_classifier
from memesift.inputs.policy_file import policy_as_yaml, read_policy_file
from memesift.inputs.text import normalise
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import Example
from memesift.schema.policy import Policy
from memesift.schema.submission import storable
from tests.support import memes

START = "name: weather\nrule: Posts about bad weather.\n"
WHOLE = START + "examples:\n  violating:\n    - Hail, caf\u00e9\n    - {img: a.png, text: storm}\n  allowed: [sunny]\n"
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a.png").write_bytes(memes.picture(1))

    def read(content):
        (tmp_path / "policy.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_policy_file(tmp_path / "policy.yaml", lambda _: None)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        WHOLE.encode("utf-8-sig"),
        WHOLE.encode("utf-16"),
        WHOLE.encode("windows-1252"),
        WHOLE.replace("\n", "\r\n"),
        WHOLE.replace("  ", "\u00a0\u00a0"),
        f"---\n{WHOLE}statement:\npriority: Normal  # or urgent\n---\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, saved):
    clean = read(WHOLE)
    assert [(each.meme.text_as_sent, each.violates, bool(image)) for each, image in clean.examples] == [
        ("Hail, caf\u00e9", True, False),
        ("storm", True, True),
        ("sunny", False, False),
    ]
    assert read(saved) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "must be a YAML mapping"),
        ("No posts about hail.", "must be a YAML mapping"),
        ("- name: a", "must be a YAML mapping"),
        (f"{START}---\n{START}", "2 YAML documents"),
        ("name: a\nrule: Banned: hail", ":2: Not valid YAML"),
        (START + "examples:\n\tallowed: [a]", ":4: Not valid YAML"),
        ("name: a", "rule: it has no words"),
        ("name: a\nrule: '...'", "rule: it has no words"),
        ("name: a\nrule: " + "x" * 2001, "at most 2000 characters"),
        ("rule: Hail.", "name: Field required"),
        ("name: Bad Weather\nrule: Hail.", "lower-case letters"),
        ("name: all\nrule: Hail.", "choose another name"),
        ("name: no\nrule: Hail.", ":1: YAML reads `name` as true or false"),
        ("name: a\nrule: Posts tagged #hail", ":2: YAML would cut `rule` at the #"),
        (START + "rule: Hail.", ":3: `rule` is given twice"),
        (START + '"\\e[2J": 1', r":3: '\x1b[2J' is not a key of a policy"),
        (START + "action: delete", "'remove' or 'escalate'"),
        (START + "examples: [a]", ":3: The value of `examples` must be a mapping"),
        (START + "examples: {bad: [a]}", "Its keys are: violating, allowed"),
        (START + "examples:\n  allowed:\n  - a\n  - 1488", ":6: YAML reads this example as a number"),
        (START + "examples: {allowed: [yes]}", "as true or false"),
        (START + "examples:\n  allowed:\n  - Forecast: hail", "split it at a colon"),
        (START + "examples:\n  allowed:\n  - {img: a.png, text: hail, again}", "or a comma"),
        (START + "examples:\n  allowed:\n  - #hail\n  - a", ":5: YAML reads this example as empty"),
        (START + "examples: {allowed: [{img: b.png}]}", "'b.png' is not in"),
        (START + "examples: {allowed: [{img: policy.yaml}]}", "not a picture"),
        (START + f"examples: {{allowed: [{{img: 'stored:{'0' * 64}'}}]}}", "does not have that stored picture"),
        (START + "examples: {allowed: [Hail], violating: [hail]}", "both violating and allowed"),
        (START + f"examples: {{allowed: {list(map(str, range(65)))}}}", "at most 64 examples"),
        (START + "model: {labels: [a]}", "name: Field required"),
        ("name: hate\nrule: Hail.\nmodel: a/b", "train --recipe"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_file_that_would_be_misread_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(BadInputError) as refusal:
        read(content)
    assert cause in str(refusal.value)


pieces = [*"\n :-#[]{},'\"&*!|?\t", "name", "rule", "examples", "allowed", "img", "model", "labels", "a", "1", "\\U1"]


@with_files
@given(st.lists(st.sampled_from(pieces)).map("".join), st.sampled_from(["", START, f"{START}model: ", WHOLE + "  "]))
def test_any_yaml_is_a_policy_or_a_fault_that_names_the_file(read, ending, start):
    try:
        outcome = read(start + ending).definition.name
    except BadInputError as error:
        outcome = str(error)
    assert outcome == "weather" or "policy.yaml" in outcome


words = (st.text("a1 :#-'\"\n\x1b\x85\x9b\u2028[") | st.text()).map(storable).map("a{}z".format)


@with_files
@given(words, st.lists(words | st.sampled_from(["yes", "12", "2026-01-01", "null"]), unique_by=normalise, max_size=3))
@example("a" + " #hail" * 40, [])
def test_what_is_shown_has_no_control_character_and_is_read_back_as_it_was(read, rule, texts):
    stored = {"revision": 1, "who": "a", "created_at": datetime.now(UTC), "enabled": True, "disabled_at": None}
    definition = read(START).definition.model_copy(update={"rule": rule, "statement": rule})
    examples = [Example(make_meme(None, text, ""), True) for text in texts]
    shown = policy_as_yaml(Policy(**dict(definition), **stored), examples)
    assert not set(shown) & set("\x1b\x85\x9b\r\x07")
    again = read(shown)
    assert (again.definition, [each.example for each in again.examples]) == (definition, examples)


@pytest.fixture
def classifier(read, tmp_path):
    def classifier(labels, model="./model", **config):
        (folder := tmp_path / "model").mkdir(exist_ok=True)
        config = {"architectures": ["BertForSequenceClassification"], "id2label": dict(enumerate(labels))} | config
        (folder / "config.json").write_text(json.dumps(config))
        for name in ("model.safetensors", "tokenizer.json"):
            (folder / name).touch()
        return checked_classifier(read(f"{START}model: {model}").classifier, "weather")

    return classifier


@pytest.mark.parametrize(
    ("labels", "model", "violating"),
    [
        (["normal", "nsfw"], "./model", ["nsfw"]),
        (["NOT_STORM", "STORM"], "model", ["STORM"]),
        (["safe", "not safe"], "model", ["not safe"]),
        (["sport", "Weather", "food"], "model", ["Weather"]),
        (["LABEL_0", "LABEL_1"], "{name: model, labels: label_1}", ["LABEL_1"]),
        (["0", "1"], "{name: model, labels: [1]}", ["1"]),
        (["hail", "storm"], "{name: model, labels: [hail, storm], multi_label: true}", ["hail", "storm"]),
    ],
)
def test_a_classifiers_violating_labels_are_found_where_they_are_evident(
    classifier, tmp_path, labels, model, violating
):
    checked = classifier(labels, model)
    assert (checked.name, checked.labels) == (str(tmp_path / "model"), violating)


@pytest.mark.parametrize(
    ("labels", "model", "config", "cause"),
    [
        (["LABEL_0", "LABEL_1"], "model", {}, "not clear which labels"),
        (["ok", "hail", "storm"], "model", {}, "not clear which labels"),
        (["ok", "hail"], "{name: model, labels: [snow]}", {}, "no label 'snow'.*'ok', 'hail'"),
        (["ok", "hail"], "{name: model, labels: [ok, hail]}", {}, "every post would violate"),
        (["ok", "hail"], "model", {"architectures": ["BertForMaskedLM"]}, "is a 'BertForMaskedLM'"),
        (["ok", "hail"], "model", {"architectures": ["ViTForImageClassification"]}, "no tokenizer or image processor"),
        (["ok", "hail"], "./misspelt", {}, "There is no folder"),
        (["ok", "hail"], "https://huggingface.co/nobody/nothing", {}, "Cannot get nobody/nothing"),
    ],
)
def test_a_classifier_that_cannot_be_used_is_refused(classifier, labels, model, config, cause):
    with pytest.raises(ModelError, match=cause):
        classifier(labels, model, **config)
