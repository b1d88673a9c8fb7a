"""Downloads the classifier that a policy's file names, and checks it by its config.json. It loads no weights."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from memesift.inputs.columns import plain
from memesift.inputs.hub import local_copy, pinned
from memesift.schema.errors import ModelError
from memesift.schema.policy import PolicyClassifier
from memesift.schema.recipes.parts import Location, Pretrained, Section

_HUB = "https://huggingface.co/"
_HARMLESS = {"allowed", "benign", "clean", "ham", "harmless", "neutral", "none", "normal", "ok", "safe", "sfw"}
_NEGATIONS = ("not", "non", "no")
_INPUT_FILES = {
    "ForSequenceClassification": ("tokenizer.*", "vocab.*", "*.model"),
    "ForImageClassification": ("*processor_config.json",),
}
_LABELS_LISTED = 50  # in an error message


def _without_the_hubs_address(name: object) -> object:
    return name.strip().removeprefix(_HUB).rstrip("/") if isinstance(name, str) else name


class NamedClassifier(Section):
    """A classifier as a policy's file names it."""

    name: Annotated[Location, BeforeValidator(_without_the_hubs_address)]
    revision: str | None = None
    labels: tuple[str, ...] = ()
    multi_label: bool | None = None


def checked_classifier(named: NamedClassifier, policy: str) -> PolicyClassifier:
    """Returns the classifier at a fixed commit, with its violating labels spelled as its config spells them."""
    source = pinned(Pretrained(name=named.name, revision=named.revision))
    config = _config_of(source.name, local_copy(source))
    known = [str(label) for label in config.get("id2label", {0: "LABEL_0", 1: "LABEL_1"}).values()]
    listed = ", ".join(map(repr, known[:_LABELS_LISTED])) + " and more" * (len(known) > _LABELS_LISTED)
    spellings = {plain(label): label for label in known} | {label: label for label in known}
    if unknown := [label for label in named.labels if not {label, plain(label)} & spellings.keys()]:
        raise ModelError(f"{source.name} has no label {unknown[0]!r}. Choose the model's `labels` from: {listed}.")
    labels = [spellings.get(label) or spellings[plain(label)] for label in named.labels] or _evident(known, policy)
    if not labels:
        raise ModelError(
            f"It is not clear which labels of {source.name} mean a violation: {listed}. "
            f"Name them, as in `model: {{name: {named.name}, labels: [LABEL]}}`."
        )
    is_multi_label = config.get("problem_type") == "multi_label_classification"
    if (
        len(known) > 1
        and set(labels) == set(known)
        and not (is_multi_label if named.multi_label is None else named.multi_label)
    ):
        raise ModelError(
            f"`labels` names every label of {source.name}, so every post would violate. Leave out the harmless ones, "
            "or set `multi_label: true` if several labels can be true at once."
        )
    return PolicyClassifier(**dict(source), labels=labels, multi_label=named.multi_label)


def _config_of(name: str, folder: Path) -> dict[str, Any]:
    """Returns a model's config. Raises ModelError unless it is a classifier whose files are all there."""
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise ModelError(f"{name} has no config.json that can be read, so it is not a Hugging Face model.") from None
    architecture = str((config.get("architectures") or [config.get("model_type")])[0])
    if not (kind := next((each for each in _INPUT_FILES if each in architecture), None)):
        raise ModelError(f"{name} is a {architecture!r}. A policy takes a model for sequence or image classification.")
    advice = "Load it with transformers, write it to a folder with save_pretrained, and name that folder."
    if not any(folder.glob("model*.safetensors")):
        raise ModelError(f"{name} has no model.safetensors. {advice}")
    if not any(any(folder.glob(pattern)) for pattern in _INPUT_FILES[kind]):
        raise ModelError(f"{name} has no tokenizer or image processor. Save it beside the weights.")
    return config


def _evident(labels: Sequence[str], policy: str) -> list[str]:
    """Returns the label that has the policy's name, or that is the only one, or the one of two that is not harmless."""
    if named := [label for label in labels if plain(label) == plain(policy)]:
        return named
    others = [label for label in labels if not _is_harmless(label, labels)]
    return others if len(others) == 1 and len(labels) <= 2 else []


def _is_harmless(label: str, labels: Sequence[str]) -> bool:
    """Returns whether a label is a word for harmless, or the negation of another label that is not such a word."""
    suspect = {plain(each) for each in labels} - _HARMLESS
    negated = {f"{negation}{space}{each}" for negation in _NEGATIONS for space in ("", " ") for each in suspect}
    return plain(label) in _HARMLESS | negated
