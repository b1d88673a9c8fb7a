import pytest

from memesift.operations.labels import subject_of, undo_label
from memesift.review.previews import preview
from memesift.schema.errors import BadInputError
from memesift.schema.label import LabelRequest, MemeSelector
from tests.support import memes
from tests.support.traffic import answer, asked, label, post, recompressed, request, standing, told

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def posts(home):
    """Three posts of a meme that has been labelled hateful."""
    verdicts = [post(home, 1, ref="a"), post(home, 1, ref="b"), post(home, 1, ref="c", image=recompressed(1))]
    label(home, verdicts[1], True, who="first", image=memes.picture(1))
    told(home)
    return verdicts


@pytest.mark.parametrize("way", ["question", "id", "id twice", "admin", "the platform's own appeal", "too late"])
def test_an_answer_to_an_appeal_settles_that_post_alone(home, posts, way):
    if way != "the platform's own appeal":
        request(home, posts[0], kind="appeal")
    question = home.review_queue.ask("second")
    if way in ("question", "too late"):
        if way == "too late":
            label(home, posts[0], False, who="third")
        given = answer(home, question, False, who="second")
    else:
        source = {"admin": "admin", "the platform's own appeal": "appeal"}.get(way, "moderator")
        for _ in range(1 + (way == "id twice")):
            given = label(home, posts[0], False, who="second", source=source, scope="meme")
    assert given.scope == "post"
    assert [standing(home, each) for each in (*posts, post(home, 1, decision="block"))] == [False, True, True, True]
    assert (told(home), asked(home, "fourth")) == ([("a", "labelled", "allow")], [])


@pytest.mark.parametrize(("first_answer", "who"), [(False, "third"), (True, "second")])
def test_a_later_answer_to_an_appeal_frees_no_other_post_unless_it_clears_the_meme(home, posts, first_answer, who):
    request(home, posts[0], kind="appeal")
    label(home, posts[0], first_answer, who="second")
    assert label(home, posts[0], False, who=who).scope == "post"
    assert [standing(home, each) for each in posts] == [first_answer, True, True]
    options = preview(home.engine, subject_of(home, MemeSelector(id=posts[0])), who).options
    assert [(each.hateful, each.scope, each.frees) for each in options if each.clear_meme] == [(False, "meme", 2)]
    assert label(home, posts[0], False, who=who, clear_meme=True).posts_freed == 2


def test_clearing_the_meme_frees_its_posts_says_how_many_and_decides_their_appeals(home, posts):
    for verdict in posts[:2]:
        request(home, verdict, kind="appeal")
    given = answer(home, home.review_queue.ask("second"), False, who="second", clear_meme=True)
    assert (given.scope, given.source, given.posts_freed) == ("meme", "appeal", 3)
    assert (told(home), asked(home, "third")) == ([(ref, "labelled", "allow") for ref in "abc"], [])


@pytest.mark.parametrize("fields", [{"hateful": True}, {"hateful": False, "scope": "post"}])
def test_clearing_the_meme_cannot_be_hateful_or_about_one_post(fields):
    with pytest.raises(BadInputError, match="clear_meme"):
        LabelRequest.parse({"id": "a", "clear_meme": True} | fields)


@pytest.mark.parametrize("source", ["moderator", "admin"])
def test_a_post_gets_one_appeal_unless_its_answer_is_undone(home, posts, source):
    request(home, posts[0], kind="appeal")
    request(home, posts[0], kind="appeal", context="again")
    given = label(home, posts[0], True, who="second", source=source)
    again = request(home, posts[0], kind="appeal")
    assert (again.status, again.label.label_id, asked(home, "third")) == ("already_labelled", given.label_id, [])
    assert request(home, posts[1], kind="appeal").status == "queued"
    undo_label(home, given.label_id, "second")
    assert home.review_queue.ask("third").id == posts[0]


def test_an_appeal_on_a_post_that_was_never_removed_waits_as_a_report(home):
    held = post(home, 2, decision="review")
    request(home, allowed := post(home, 1), kind="appeal", image=memes.picture(1))
    assert [(each.id, each.kind) for each in asked(home)] == [(held, "flagged"), (allowed, "report")]
