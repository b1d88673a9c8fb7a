import json
from datetime import UTC, datetime

import pytest

from memesift.inputs.memes import decode_meme
from memesift.operations.labels import undo_label
from memesift.operations.reviews import history
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.label import LabelRequest, PostSelector
from memesift.schema.submission import Submission
from tests.support import memes
from tests.support.commands import run
from tests.support.traffic import label, post, recompressed, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")


def in_force(home, verdict):
    found = history(home, PostSelector(id=verdict)).in_force
    return found and found.hateful


def trained_on(home):
    return [(each.meme.text_as_sent, each.violates) for each in home.labels.examples()[0]]


@pytest.mark.parametrize(
    ("text", "image", "other_text", "matches"),
    [
        ("Hello", recompressed(1), " HELLO ", True),
        ("Hello", memes.picture(1), "other words", False),
        ("Hello", memes.picture(2), "Hello", False),
        ("Hello", None, "Hello", False),
        ("", memes.encoded(memes.drawing(1), "BMP"), "", True),
        ("", recompressed(1), "", False),
    ],
    ids=["resized", "recaptioned", "another picture", "no picture", "no text, same pixels", "no text, resized"],
)
def test_a_label_spreads_only_to_the_same_meme(home, text, image, other_text, matches):
    label(home, post(home, 1, text=text), True)
    assert bool(home.labels.on([decode_meme(Submission(image=image, text=other_text))])[0]) == matches


def test_a_picture_too_plain_to_hash_matches_only_itself(home):
    plain, other = (memes.encoded(memes.drawing(1).point(lambda _, level=level: level)) for level in (200, 201))
    label(home, post(home, 1, image=plain), True)
    assert [len(each) for each in home.labels.on([scored_meme(1, image=image).meme for image in (plain, other)])] == [
        1,
        0,
    ]


def test_the_latest_label_stands_except_over_an_admins_and_undoing_brings_back_the_one_before(home):
    first, copy = post(home, 1), post(home, 1, image=recompressed(1))
    label(home, first, True, who="a")
    label(home, copy, False, who="b", reason="satire")
    assert in_force(home, first) is False
    admins = label(home, first, True, source="admin")
    assert label(home, copy, False).warnings == ["picture_needed", "outranked"]
    assert in_force(home, copy) is True
    undo_label(home, admins.label_id, "c")
    assert in_force(home, first) is False
    given = history(home, PostSelector(id=first)).labels
    assert [(each.who, each.reason, each.undone_by) for each in given] == [
        ("a", None, None),
        ("b", "satire", None),
        ("anonymous", None, "c"),
        ("anonymous", None, None),
    ]


def test_a_label_on_one_post_neither_spreads_nor_trains_nor_yields_to_the_memes(home):
    quoted, other = post(home, 1, ref="article", decision="review"), post(home, 1, ref="other", decision="review")
    label(home, quoted, False, scope="post")
    assert (in_force(home, quoted), in_force(home, other), trained_on(home)) == (False, None, [])
    assert home.review_queue.ask("a").id == other
    label(home, other, True)
    assert (in_force(home, post(home, 1, ref="article")), in_force(home, other)) == (False, True)


def test_a_meme_that_was_not_kept_trains_once_its_picture_is_sent_again(home):
    verdict = post(home, 1)
    assert (label(home, verdict, True).warnings, home.labels.examples()) == (["picture_needed"], ([], 1))
    with pytest.raises(BadInputError, match="not the picture that was scored"):
        label(home, verdict, True, image=memes.picture(2))
    assert label(home, verdict, True, image=recompressed(1)).warnings == []
    assert (trained_on(home), home.labels.examples()[1]) == ([("Hello", True)], 0)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hateful": True}, "exactly one of: id, ref, review"),
        ({"id": "a", "ref": "b", "hateful": True}, "exactly one"),
        ({"id": "a"}, "Give `violates` or `hateful`"),
        ({"id": "a", "hateful": "maybe"}, "hateful"),
        ({"id": "a", "hateful": True, "source": "trusted"}, "source"),
    ],
)
def test_a_wrong_label_is_refused_with_the_cause(fields, cause):
    with pytest.raises(BadInputError, match=cause):
        LabelRequest.parse(fields)


def test_what_is_not_there_is_named(home):
    with pytest.raises(NotFoundError, match="No verdict has that id"):
        label(home, "nothing", True)
    with pytest.raises(NotFoundError, match="No label"):
        undo_label(home, 2**70, "a")


def test_labels_are_revoked_by_reviewer_and_time_and_their_memes_are_asked_again(home):
    verdicts = [post(home, seed, decision="review") for seed in range(3)]
    label(home, verdicts[0], True, who="a")
    incident = datetime.now(UTC).isoformat()
    label(home, verdicts[1], True, who="a")
    label(home, verdicts[2], True, who="b")
    assert home.review_queue.ask("c") is None
    assert run("data", "revoke").code == 2
    assert run("data", "revoke", "--who", "a", "--dry-run", "--json").json()["revoked"] == 2
    assert run("data", "revoke", "--who", "a", "--since", incident, "--json").json()["revoked"] == 1
    assert [in_force(home, each) for each in verdicts] == [True, None, True]
    assert home.review_queue.ask("c").id == verdicts[1]


def test_exported_verdicts_can_be_scored_again_and_none_without_its_picture(trained, tmp_path):
    post(trained, 300, decision="review")
    since = datetime.now(UTC).isoformat()
    kept, gone = post(trained, 301, decision="review", ref="kept"), post(trained, 302)
    command = ["data", "export", "verdicts", "--output", tmp_path / "out.jsonl", "--model", "1", "--json"]
    assert run(*command, "--until", "2020-01-01").json()["rows"] == 0
    assert run(*command, "--since", since).json()["without_picture"] == 1
    run("score", "--input", tmp_path / "out.jsonl", "--output", tmp_path / "again.jsonl").ok()
    first, second = map(json.loads, (tmp_path / "again.jsonl").read_text().splitlines())
    assert (first["id"], "score" in first, second["id"], second["error"]["code"]) == (
        kept,
        True,
        gone,
        "missing_picture",
    )


def test_exported_labels_import_into_another_home(home, tmp_path):
    run("data", "import", memes.write_set(tmp_path / "in.jsonl", range(4))).ok()
    run("data", "export", "--output", tmp_path / "out.jsonl").ok()
    imported = run("--home", tmp_path / "other", "data", "import", tmp_path / "out.jsonl", "--json").json()
    assert imported == {"imported": 4, "hateful": 2, "skipped": 0}


def test_a_moderator_cannot_take_a_trusted_meme_out_of_the_fixed_set(home, tmp_path):
    run("data", "import", memes.write_set(tmp_path / "in.jsonl", [1]), "--trusted").ok()
    verdict = post(home, 1, text=memes.caption(1))
    label(home, verdict, False)
    [example] = home.labels.examples()[0]
    assert (in_force(home, verdict), example.source, example.violates) == (False, "trusted", True)


def test_a_label_on_a_copy_that_was_not_kept_trains_on_the_one_that_was(home):
    post(home, 1, decision="review")
    assert label(home, post(home, 1, image=recompressed(1)), False).warnings == []
    assert trained_on(home) == [("Hello", False)]
