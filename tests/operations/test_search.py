from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.operations.search import meme_history, search
from memesift.schema.console import SearchRequest
from memesift.store.text_search import searchable
from tests.support import copies, memes
from tests.support.commands import import_labels
from tests.support.traffic import label, post, recompressed

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.mark.parametrize(
    ("wanted", "refs"),
    [
        ({"words": "ÜBER straße"}, ["a"]),
        ({"words": "100%"}, ["b"]),
        ({"words": "_"}, []),
        ({"words": " b "}, ["b", "a"]),
        ({"words": "post-c"}, ["post-c"]),
        ({"decision": "review"}, ["b"]),
        ({"until": datetime(2000, 1, 1, tzinfo=UTC)}, []),
    ],
)
def test_posts_are_found_by_ref_words_decision_and_date(home, wanted, refs):
    post(home, 1, ref="a", text="die Strasse, über den Fluss")
    post(home, 2, ref="b", text="100% cat", decision="review")
    post(home, 3, ref="post-c", text="1000 cats")
    assert [hit.verdict.ref for hit in search(home, SearchRequest(**wanted)).hits] == refs


@pytest.mark.parametrize("few", [1, 2000])
def test_the_index_finds_just_what_reading_every_text_would(home, monkeypatch, few):
    monkeypatch.setattr("memesift.store.text_search._FEW", few)
    written = ['a"b"c 猫の写真', "AB%c\\d", "ab_c 'ßa", "NEAR(abc) OR *", "ssa 猫の", "İb/c ☂☂☂", "abc"]
    for text in written:
        post(home, 1, ref=f"post {text}", text=text)
    piece = st.tuples(st.sampled_from(written), st.integers(0, 8), st.integers(1, 6))
    pieces = piece.map(lambda each: each[0][each[1] :][: each[2]].swapcase())

    @given(st.lists(pieces | st.text(max_size=4), min_size=1, max_size=2).map(" ".join))
    def check(words):
        wanted = SearchRequest(words=words)
        found = [each.meme.text_as_sent for each in home.verdicts.search(wanted, 9)]
        spellings = [each.split() for each in searchable(wanted.words).split("\n")]

        def has(text, parts):
            return all(part in text for part in parts)

        assert found == [text for text in written[::-1] if any(has(searchable(text), each) for each in spellings)]
        assert {text for text in written if has(text.casefold(), wanted.words.casefold().split())} <= set(found)

    check()


def test_a_text_is_found_however_it_or_the_search_is_spelt(home):
    spellings = [
        "don't pet a well-fed cat",
        "DON\u2019T pet a well\u2013fed cat",
        "don\u00b4t p\u200bet a well-fed c\u00adat",
        "don&#39;t \U0001d429\U0001d41e\U0001d42d a well-fed \U0001f172\U0001f170\U0001f183",
        "dont p\u0336e\u0336t\u0336 \u0430 well-fed \u0441\u0430\u0442",
    ]
    for seed, text in enumerate(spellings):
        post(home, seed, text=text)
    post(home, 9, text="do pet a well-fed dog")
    for words in [*spellings, "don\u2019t", "cat pet"]:
        assert [hit.text for hit in search(home, SearchRequest(words=words)).hits] == spellings[::-1]


def test_a_post_is_found_by_its_own_spelling_when_its_meme_was_first_seen_in_another(home):
    post(home, 1, ref="styled", text="\uff57\uff41\uff52\uff4d ra\u200din")
    post(home, 1, ref="plain", text="warm rain")
    assert [hit.verdict.ref for hit in search(home, SearchRequest(words="warm rain")).hits] == ["plain", "styled"]


def test_a_russian_word_is_found_among_english_ones_and_is_not_taken_for_english_by_itself(home):
    russian = "\u0441\u043e\u0440"
    post(home, 1, ref="mixed", text=f"the word is {russian}")
    post(home, 2, ref="english", text="a copy")
    assert [hit.verdict.ref for hit in search(home, SearchRequest(words=russian)).hits] == ["mixed"]


def test_an_exact_ref_comes_first_and_on_no_later_page(home):
    named = [post(home, 1, ref="42", text="42 cats") for _ in range(22)]
    worded = [post(home, 1, text="42 cats") for _ in range(20)]
    found, wanted = [], SearchRequest(words="42")
    while wanted:
        page = search(home, wanted)
        found, wanted = [*found, *(hit.verdict.id for hit in page.hits)], page.more
    assert found == [*named[::-1], *worded[::-1]]


def test_pages_lose_and_repeat_nothing(home):
    ids = [post(home, 1) for _ in range(25)]
    first = search(home, SearchRequest())
    last = search(home, first.more)
    assert ([hit.verdict.id for hit in (*first.hits, *last.hits)], last.more) == (ids[::-1], None)


def test_a_history_takes_in_copies(home):
    first, copy = post(home, 1), post(home, 1, image=recompressed(1))
    label(home, copy, True)
    [hit] = search(home, SearchRequest(words=first)).hits
    history = meme_history(home, hit.meme)
    assert ([each.verdict.id for each in history.scores], hit.labels[0].id) == ([copy, first], copy)


def test_a_files_labelled_memes_are_found_among_the_posts(home, tmp_path):
    post(home, 1, ref="earlier", text=memes.caption(5))
    import_labels(tmp_path / "labels.jsonl", [5, 6])
    labelled, posted = search(home, SearchRequest(words=memes.caption(5))).hits[-2:]
    assert (labelled.verdict, labelled.labels[0].source, labelled.is_whole) == (None, "import", True)
    assert (posted.verdict.ref, posted.is_whole) == ("earlier", False)
    assert [hit.verdict.ref for hit in search(home, SearchRequest(decision="allow")).hits] == ["earlier"]


def test_posts_are_found_by_their_sender_and_by_a_picture_that_they_copy(home):
    for ref, image in {"original": copies.original(), "cropped": copies.cropped(), "other": copies.original(2)}.items():
        copies.send(home, image, f"the words of {ref}", ref=ref, sender="b" if ref == "cropped" else "a")

    def found(image=None, **wanted):
        return [(hit.verdict.ref, hit.sender) for hit in search(home, SearchRequest(**wanted), image).hits]

    stored = home.verdicts.find(None, "original").meme
    assert found(sender="a") == [("other", "a"), ("original", "a")]
    assert found(like=stored.key) == found(copies.mirrored()) == [("cropped", "b"), ("original", "a")]
    assert (found(like=stored.key, sender="b"), found(copies.original(3))) == ([("cropped", "b")], [])
    home.quarantines.add(stored.picture, "a", None)
    assert found(copies.mirrored()) == found(sender="b") == []
