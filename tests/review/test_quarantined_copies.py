"""Altered copies of a quarantined picture are quarantined too, or held for an admin if the match is uncertain."""

import pytest

from memesift.matching.copy_rules import match_picture
from memesift.operations.preview import preview
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import picture_of
from memesift.operations.search import search
from memesift.schema.console import SearchRequest
from memesift.schema.errors import QuarantinedError
from memesift.schema.label import PreviewRequest
from memesift.schema.meme import Example
from memesift.schema.policy import PolicyDefinition
from memesift.schema.quarantine import QuarantineRequest
from memesift.store.policy_changes import change_marker
from tests.support.commands import run
from tests.support.copies import OTHER_WORDS, bordered, cropped, heard, looked_up, mirrored, original, send
from tests.support.homes import query
from tests.support.traffic import asked, scored_meme, with_picture_stored

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture(autouse=True)
def mirror_is_uncertain(monkeypatch):
    """So that these tests do not depend on where the thresholds are."""
    uncertain = scored_meme(1, image=mirrored()).meme.picture.signature

    def rule(known, other):
        return (match := match_picture(known, other)) and ("likely" if other == uncertain != known else match)

    for module in ("copy_search", "quarantine_copies"):
        monkeypatch.setattr(f"memesift.store.{module}.match_picture", rule)


def hide_the_original(home):
    return quarantine(home, QuarantineRequest(id=send(home, original(), ref="original").id)).quarantine_id


def held_id():
    [held] = [each for each in run("quarantine", "list", "--json").json() if each["held"]]
    return held["quarantine_id"]


@pytest.mark.parametrize("is_earlier", [True, False])
def test_copies_are_hidden_whatever_their_words_until_the_quarantine_is_released(home, tmp_path, is_earlier):
    number = None if is_earlier else hide_the_original(home)
    certain = send(home, bordered(), OTHER_WORDS, ref="certain", decision="review")
    likely = send(home, mirrored(), OTHER_WORDS, ref="likely", pseudo_label=False)
    send(home, original(2), ref="unrelated", decision="review")
    number = number or hide_the_original(home)
    events = [("certain", "quarantined", "block"), ("likely", "held", "review")] * is_earlier
    assert heard(home) == [*events, ("original", "quarantined", "block")]
    if not is_earlier:
        assert (certain.decision, certain.warnings) == ("block", ["quarantined"])
        assert (likely.decision, likely.decided_by) == ("review", "quarantine")

    assert [each.ref for each in asked(home)] == ["unrelated"]
    assert [hit.verdict.ref for hit in search(home, SearchRequest()).hits] == ["unrelated"]
    assert (len(home.pictures.all()), len(home.traffic.kept())) == (1, 1)
    assert preview(home, PreviewRequest(id=likely.id)).options == []
    assert run("data", "export", "verdicts", "--output", tmp_path / "out.jsonl", "--json").json()["rows"] == 1
    with pytest.raises(QuarantinedError):
        picture_of(home, home.verdicts.find(likely.id, None).meme)
    assert f"may be a copy of {number}" in run("quarantine", "list").ok()
    assert len(run("quarantine", "files", held_id(), "--json").json()) == 1

    run("quarantine", "release", number).ok()
    last = {ref: decision for ref, _, decision in heard(home)}
    assert last == {"certain": "review" if is_earlier else None, "likely": "allow", "original": "allow"}
    assert query(home, "SELECT picture, signature FROM quarantines WHERE follows > 0") == [("", None)] * 2
    assert (home.quarantined_pictures.all(), send(home, mirrored()).decision) == ([], "allow")


@pytest.mark.parametrize(
    ("command", "event"), [("confirm", ("quarantined", "block")), ("release", ("undone", "allow"))]
)
def test_an_admin_decides_an_uncertain_copy_once(home, command, event):
    number = hide_the_original(home)
    send(home, mirrored(), ref="likely")
    heard(home)
    assert (home.quarantines.count_held(), "awaits no decision" in run("quarantine", "confirm", number).stderr) == (
        1,
        True,
    )
    run("quarantine", command, held_id()).ok()
    assert heard(home) == [("likely", *event)]
    assert (send(home, mirrored()).decision, home.quarantines.count_held()) == (event[1], 0)
    assert send(home, original()).decision == "block"


@pytest.mark.embedded
def test_an_uncertain_copy_that_the_model_blocks_is_uploaded_only_to_the_vault(home, monkeypatch):
    hide_the_original(home)
    monkeypatch.setattr(home.pictures, "put", lambda *_: pytest.fail("It was put among the ordinary pictures."))
    assert send(home, mirrored(), decision="block").decided_by == "model"
    assert len(home.quarantines.files(held_id())) == 1


def test_a_copy_in_a_file_is_refused_and_one_that_is_only_looked_up_leaves_no_row(home):
    hide_the_original(home)
    scored = looked_up(home, cropped())
    assert home.quarantines.pictures().matches(scored.meme)
    assert (scored.verdict.decided_by, len(query(home, "SELECT id FROM quarantines"))) == ("quarantine", 1)


def test_a_quarantine_from_an_earlier_release_gets_its_signature_and_its_copies(home):
    first = send(home, original(), ref="original", decision="block")
    send(home, bordered(), ref="copy", decision="block")
    query(home, "UPDATE memes SET signature = NULL, codes = NULL, serial = NULL")
    quarantine(home, QuarantineRequest(id=first.id))
    assert [ref for ref, _, _ in heard(home)] == ["original"]
    run("data", "tidy").ok()
    assert (heard(home), home.pictures.all()) == ([("copy", "quarantined", "block")], [])


def test_an_uncertain_copy_whose_picture_was_not_kept_is_held_only_once_it_is_posted_again(home):
    send(home, mirrored(), ref="earlier")
    hide_the_original(home)
    assert (heard(home), home.quarantines.count_held()) == ([("original", "quarantined", "block")], 0)
    assert send(home, mirrored()).decision == "review"
    assert (heard(home), len(home.quarantines.files(held_id()))) == ([("earlier", "held", "review")], 1)


def test_a_quarantine_with_no_signature_and_no_file_gets_one_when_its_picture_is_posted_again(home):
    first = send(home, original())
    query(home, "UPDATE memes SET signature = NULL, codes = NULL, serial = NULL")
    quarantine(home, QuarantineRequest(id=first.id))
    assert looked_up(home, bordered()).verdict.decision == "allow"
    send(home, original())
    assert looked_up(home, bordered()).verdict.decision == "block"


def test_workers_read_the_policies_again_for_a_quarantine_or_a_release_but_not_for_each_copy(home):
    def has_changed():
        markers.append(change_marker(home.engine))
        return markers[-1] != markers[-2]

    example = Example(with_picture_stored(home, scored_meme(1, image=mirrored()).meme, mirrored()), True)
    home.policies.add(PolicyDefinition(name="storms", rule="No storms."), "ann", [example])
    markers = [change_marker(home.engine)]
    number = hide_the_original(home)
    assert (has_changed(), home.policies.examples("storms")) == (True, [])
    assert (send(home, bordered()).decided_by, has_changed()) == ("quarantine", False)
    home.quarantines.release(held_id(), "ann")
    assert (has_changed(), len(home.policies.examples("storms"))) == (True, 1)
    home.quarantines.release(number, "ann")
    assert has_changed()
