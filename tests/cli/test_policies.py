"""The `policies` commands, and `--policy` on the `data` commands. No model is loaded."""

import csv
import json

import pytest

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.schema import limits
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.commands import run
from tests.support.homes import blobs, let_days_pass, refs, rows, traces
from tests.support.traffic import asked, post

RULE = "name: weather\nrule: Posts about [bold]bad[/bold] weather.\n"
EXAMPLES = "examples:\n  violating: [{img: a.png, text: Quince hail}]\n  allowed: [Quince sunshine]\n"


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Adds a policy in a home that may use the starter, and does not spend time on storing it."""
    monkeypatch.setenv("MEMESIFT_STARTER", "shipped")
    monkeypatch.setattr("memesift.registry.starter.adopt_starter", lambda _: None)
    (tmp_path / "a.png").write_bytes(memes.picture(1))

    def add(content, *flags):
        (tmp_path / "policy.yaml").write_text(content)
        return run("policies", "add", tmp_path / "policy.yaml", *flags)

    return add


def write_lines(path, *items):
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def labelled(home, policy):
    return {each.meme.text: each.label.violates for each in home.labels.standing(policy)}


def test_a_policy_is_added_shown_revised_disabled_and_enabled(home, add, tmp_path):
    assert "revision 1, with 1 violating and 1 allowed examples" in add(RULE + EXAMPLES).ok()
    shown, examples = run("policies", "show", "weather").ok(), home.policies.examples("weather")
    assert "[bold]bad[/bold]" in shown
    (tmp_path / "a.png").unlink()
    assert (add(shown, "--json").json()["revision"], home.policies.examples("weather")) == (2, examples)
    assert run("policies", "show", "weather", "--json").json()["examples"]["allowed"] == ["Quince sunshine"]

    post(home, 2, others={"weather": "review"})
    table = {line.split()[0]: " ".join(line.split()[1:]) for line in run("policies", "list").ok().splitlines()}
    assert (table["weather"], table["gore"]) == (
        "enabled 2 starter 0 - 100.0% of 1 1",
        "disabled 1 starter 0 unmeasured - 0",
    )
    for command, enabled in (("disable", False), ("enable", True)):
        assert run("policies", command, "weather", "--json").json()["enabled"] == enabled
        assert run("policies", "list", "--json").json()[-1]["enabled"] == enabled


def test_the_rule_of_hate_is_said_not_to_steer_its_model(add):
    [notice] = add("name: hate\nrule: Be kind.", "--json").json()["notices"]
    assert "do not steer its model" in notice


def test_a_revision_says_that_a_trained_version_stays_live(home, add):
    assert add(RULE, "--json").json()["notices"] == []
    versions = home.versions.of("weather")
    untrained = versions.get()
    card = untrained.card.model_copy(update={"version": "1"})
    versions.add(untrained.model_copy(update={"version": "1", "card": card}), "", [])
    [notice] = add(RULE, "--json").json()["notices"]
    assert "Version 1 of weather was trained under revision 1, and stays live" in notice


def test_a_refused_command_changes_nothing(home, add, monkeypatch, tmp_path):
    home.quarantines.add(decode_picture(memes.picture(2)), "a", None)
    (tmp_path / "b.png").write_bytes(memes.picture(2))
    before = rows(home)
    attempts = [(add(RULE + EXAMPLES.replace("a.png", "b.png")), "in quarantine")]
    attempts += [(add(RULE + EXAMPLES + "model: ./absent"), "There is no folder")]
    attempts += [
        (run("policies", command, "weather"), "no policy 'weather'") for command in ("show", "enable", "disable")
    ]
    monkeypatch.setenv("MEMESIFT_STARTER", "none")
    attempts += [(each, "`starter` is none") for each in (add(RULE + EXAMPLES), run("policies", "enable", "scams"))]
    monkeypatch.setattr(limits, "ENABLED_POLICIES", 1)
    attempts += [(add(RULE + EXAMPLES), "Disable one first")]
    assert [(ran.code, ran.stdout, cause in ran.stderr) for ran, cause in attempts] == [(1, "", True)] * 8
    assert (rows(home), blobs(home)) == (before, set())


def test_examples_outlast_retention_and_a_backup_until_a_revision_drops_them(either_store, add, tmp_path):
    home = Home(Settings.load())
    post(home, 1, text="Quince hail", ref="became an example")
    add(RULE + EXAMPLES).ok()
    examples = home.policies.examples("weather")
    let_days_pass(home, 400)
    run("data", "tidy").ok()
    assert refs(home) == {"became an example"}
    run("data", "backup", tmp_path / "home.zip").ok()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("DATABASE_URL", "STORAGE_URL"):
            patch.delenv(f"MEMESIFT_{name}", raising=False)
        patch.setenv("MEMESIFT_HOME", str(tmp_path / "restored"))
        run("data", "restore", tmp_path / "home.zip").ok()
        restored = Home(Settings.load())
    for each in (home, restored):
        assert (each.policies.examples("weather"), each.memes.image(examples[0].meme)) == (examples, memes.picture(1))

    add(RULE).ok()
    run("data", "tidy").ok()
    assert (rows(home)["memes"], blobs(home)) == ([], set())


def test_forgetting_a_post_erases_the_example_that_it_became(home, add):
    post(home, 1, text="Quince hail", ref="erased")
    add(RULE + EXAMPLES).ok()
    assert run("data", "forget", "--ref", "erased", "--dry-run", "--json").json()["policy_examples"] == {"weather": 1}
    assert "1 of the memes were examples of the policy weather" in run("data", "forget", "--ref", "erased").ok()
    assert [each.violates for each in home.policies.examples("weather")] == [False]
    assert (traces(home, "Quince hail"), blobs(home)) == ([], set())


def test_a_column_that_is_named_for_a_policy_labels_it_and_a_missing_value_is_unknown(home, tmp_path):
    items = [
        {"text": "a", "self-harm": 1, "hate": 0},
        {"text": "b", "hate": 1},
        {"text": "c", "self-harm": 0, "hate": None},
    ]
    file = write_lines(tmp_path / "in.jsonl", *items)
    imported = run("data", "import", file, "--policy", "self-harm", "--json").json()
    assert imported == {"imported": 2, "violating": 1, "skipped": 0, "unknown": 1}
    assert "1 rows have no label under hate" in run("data", "import", file).ok()
    assert (labelled(home, "self-harm"), labelled(home, "hate")) == ({"a": True, "c": False}, {"a": False, "b": True})
    assert "1 violating (50.0%)" in run("data", "check", file, "--policy", "self-harm").ok()

    assert run("data", "revoke", "--policy", "self-harm", "--json").json()["revoked"] == 2
    assert (labelled(home, "self-harm"), len(labelled(home, "hate"))) == ({}, 2)


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("violates", True, False),
        ("label", "violating", "allowed"),
        ("class", "Scams", "not_scams"),
        ("SCAMS", "yes", 0),
    ],
)
def test_the_words_for_a_violation_are_read(home, tmp_path, column, yes, no):
    file = write_lines(tmp_path / "in.jsonl", {"text": "a", column: yes}, {"text": "b", column: no})
    run("data", "import", file, "--policy", "scams").ok()
    assert labelled(home, "scams") == {"a": True, "b": False}


@pytest.mark.parametrize(
    ("cells", "policy", "cause"),
    [
        ({"hateful": 1}, "scams", "no column 'scams'"),
        ({"label": "hateful"}, "scams", "cannot be used"),
        ({"scams": None}, "scams", "No row of"),
        ({"label": 1}, "spam", "no policy 'spam'"),
        ({"policy": "scams", "violates": True}, "hate", "labels under the policy 'scams'"),
        ({"label": 1, "label_id": 1, "who": "a", "source": "moderator"}, "scams", "labels under the policy 'hate'"),
    ],
)
def test_labels_of_one_policy_are_not_imported_under_another(home, tmp_path, cells, policy, cause):
    ran = run("data", "import", write_lines(tmp_path / "in.jsonl", {"text": "a"} | cells), "--policy", policy)
    assert (ran.code, cause in ran.stderr, rows(home)["labels"]) == (1, True, [])


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_export_of_labels_is_imported_only_under_its_own_policy(home, tmp_path, name):
    file = write_lines(tmp_path / "in.jsonl", {"text": "a", "scams": 1}, {"text": "b", "hate": 0})
    for policy in ("hate", "scams"):
        run("data", "import", file, "--policy", policy).ok()
    assert run("data", "export", "--policy", "scams", "--output", tmp_path / name, "--json").json()["rows"] == 1
    assert "labels under the policy 'scams'" in run("data", "import", tmp_path / name).stderr
    run("--home", tmp_path / "other", "data", "import", tmp_path / name, "--policy", "scams").ok()
    assert labelled(Home(Settings.load()), "scams") == {"a": True}


def test_an_export_of_verdicts_has_every_policy_even_one_that_was_enabled_later(home, tmp_path):
    post(home, 1, score=0.25)
    home.policies.enable("scams")
    post(home, 2, score=0.75, others={"scams": "review"})
    for name in ("out.csv", "out.jsonl"):
        run("data", "export", "verdicts", "--output", tmp_path / name).ok()
    table = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["hate.score"], row["scams.score"], row["scams.decision"]) for row in table] == [
        ("0.25", "", ""),
        ("0.75", "0.75", "review"),
    ]
    last = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert {name: each["decision"] for name, each in last["policies"].items()} == {"hate": "allow", "scams": "review"}
    by_the_rule = ["--policy", "scams", "--model", "starter", "--output", tmp_path / "out.csv", "--json"]
    assert run("data", "export", "verdicts", *by_the_rule).json()["rows"] == 0  # version 1 scored them


def test_a_file_is_queued_under_an_enabled_policy(home, tmp_path):
    command = "data", "queue", write_lines(tmp_path / "in.jsonl", {"text": "a"}), "--policy", "scams"
    assert "not enabled" in run(*command).stderr
    home.policies.enable("scams")
    run(*command).ok()
    assert [(each.policy, each.kind) for each in asked(home, policies=["all"])] == [("scams", "file")]
