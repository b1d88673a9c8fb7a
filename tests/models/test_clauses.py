import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from memesift.inputs.text import normalise
from memesift.models.fusion.clauses import clauses


@pytest.mark.parametrize(
    "rule",
    [
        "Cats",
        "1. No cats. 2) Cats",
        "No pictures of cats",
        "Posts that show or mention cats.",
        "The post shows or mentions cats.",
        "Memes whose picture shows cats",
        "Do not post photos or images of cats!",
        "Anything about cats is banned.",
        "Cats are not allowed here",
        "  - Posts about\tcats will be removed\r\n",
    ],
)
def test_the_framing_of_a_rule_is_removed(rule):
    assert clauses(rule)[:2] == (["cats"], [])


@pytest.mark.parametrize(
    "rule",
    [
        "Animals, but not dogs.",
        "Posts about animals (except dogs)",
        "Animals are forbidden. Pictures of dogs are fine.",
        "No animals, but dogs are allowed",
        "No animals\nExceptions: dogs",
    ],
)
def test_an_exception_is_set_apart(rule):
    assert clauses(rule)[:2] == (["animals"], ["dogs"])


def test_a_rule_in_german_is_split_too():
    assert clauses("Keine Bilder von Katzen, außer Löwen")[:2] == (["katzen"], ["löwen"])


def test_each_item_of_a_list_counts_by_itself():
    assert {"guns", "knives", "drugs"} <= set(clauses("Posts about guns, knives or drugs.").forbidden)


@pytest.mark.parametrize("subject", ["spoilers for films or series", "attack people for their age, weight or looks"])
def test_a_list_inside_a_phrase_is_not_split(subject):
    assert clauses(subject).forbidden == [subject]


def test_only_a_rule_that_is_wholly_about_pictures_is_marked_so():
    assert clauses("No pictures of cats.").about_pictures
    assert not clauses("No pictures of cats. No talk of dogs.").about_pictures
    assert not clauses("Posts that show or mention cats.").about_pictures


def test_every_sentence_of_a_long_rule_counts():
    subjects = [f"topic {number} or thing {number}" for number in range(70)]
    assert clauses(". ".join(subjects)).forbidden == subjects


_WORDS = [
    "no",
    "posts",
    "of",
    "cats",
    "or",
    "it",
    ",",
    ".",
    "\n",
    "except",
    "are allowed",
    "but not",
    "(",
    "猫",
    "show",
]


@seed(0)
@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(_WORDS), min_size=1).map(" ".join).filter(normalise))
def test_any_rule_forbids_something_and_has_no_blank_clause(rule):
    found = clauses(rule)
    assert found.forbidden
    assert all(each.strip() for each in (*found.forbidden, *found.allowed))
