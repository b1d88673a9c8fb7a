"""Saves what an admin writes on the console's Policies page, and lists the memes that the page shows."""

from collections.abc import Collection
from contextlib import suppress

from memesift.home import Home
from memesift.operations.policies import check_is_scorable
from memesift.review.policies import EXAMPLE_IS_GONE
from memesift.schema.errors import NotFoundError, PolicyChangedError
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import Policy, PolicyDefinition
from memesift.schema.policy_form import FormError, ListedExample, ListedMeme, PolicyForm, PreviewedMeme, PreviewReply
from memesift.schema.rule_preview import RulePreview
from memesift.schema.words import words_of
from memesift.store.memes import Memes

_FLAGGED_SHOWN, _ALLOWED_SHOWN = 20, 5


def save_policy(home: Home, form: PolicyForm) -> Policy:
    """Stores the form as a policy's next revision, and enables it. An edited policy keeps its classifier."""
    written = form.model_dump(include={"name", "rule", "priority", "action"})
    model = home.policies.get(form.name).model if form.replaces else None
    definition = PolicyDefinition(**written, statement=form.statement or None, model=model)
    check_is_scorable(home, definition)
    examples = [Example(_stored(home.memes, key), violates) for key, violates in form.examples.items()]
    try:
        return home.policies.add(definition, form.who, examples, replaces=form.replaces)
    except PolicyChangedError:
        if form.replaces:
            raise
        message = f"There is already a policy named {form.name}. Choose another name, or cancel and edit that one."
        raise FormError(message, {"name": message}) from None


def listed_examples(examples: list[Example]) -> list[ListedExample]:
    return [ListedExample(**dict(_listed(each.meme)), violates=each.violates) for each in examples]


def listed_preview(memes: Memes, preview: RulePreview, examples: Collection[str]) -> PreviewReply:
    """Returns the first memes that a rule flags, and those that it most nearly flags, except its examples."""
    others = [each for each in preview.posts if each.meme not in examples]
    flagged, allowed = [each for each in others if each.flagged], [each for each in others if not each.flagged]
    posts = [
        PreviewedMeme(**dict(_listed(memes.get(each.meme))), flagged=each.flagged)
        for each in (*flagged[:_FLAGGED_SHOWN], *allowed[:_ALLOWED_SHOWN])
    ]
    return PreviewReply(posts=posts, **preview.model_dump(exclude={"posts"}))


def _stored(memes: Memes, key: str) -> Meme:
    with suppress(NotFoundError):
        return memes.get(key)
    raise NotFoundError(EXAMPLE_IS_GONE)


def _listed(meme: Meme) -> ListedMeme:
    return ListedMeme(meme=meme.key, has_picture=meme.picture is not None, **words_of(meme))
