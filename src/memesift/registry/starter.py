"""The starter model, which ships in the package. A home stores it as a version, and the first one goes live."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from memesift.home import Home
from memesift.registry import archive
from memesift.registry.model_store import LOCK, add_version
from memesift.schema.card import STARTER, ModelCard, is_starter
from memesift.schema.early_exit import EarlyExits
from memesift.schema.errors import ModelError, StarterOffError
from memesift.schema.policy import HATE, Policy, PolicyDefinition
from memesift.schema.settings import Settings
from memesift.schema.version import Version
from memesift.store.versions import Versions

_TUNED_POLICIES = "tuned_policies.json"
_RULE_EXITS, _BY_RULE = "rule_exits.json", TypeAdapter(dict[str, EarlyExits])
_IN_A_CLONE = Path(__file__).parents[3] / "model_store" / "starter"
_IN_THE_WHEEL = Path(__file__).with_name("starter_model")


def starter_folder(setting: str) -> Path | None:
    """Returns the starter's unpacked archive for this value of the setting `starter`, or None if it is turned off."""
    if setting == "none":
        return None
    if setting == "shipped":
        return _IN_THE_WHEEL if _IN_THE_WHEEL.is_dir() else _IN_A_CLONE
    if not Path(setting).is_dir():
        raise ModelError(f"The setting `starter` must be shipped, none or a folder, and there is no folder {setting}.")
    return Path(setting)


def rule_exits(setting: str, digest: str) -> EarlyExits:
    """Returns the early exits of a rule that the starter was tuned for. No other rule has been checked."""
    if not (folder := starter_folder(setting)) or not (folder / _RULE_EXITS).exists():
        return {}
    return _BY_RULE.validate_json((folder / _RULE_EXITS).read_bytes()).get(digest, {})


def write_rule_exits(folder: Path, checked: dict[str, EarlyExits]) -> None:
    (folder / _RULE_EXITS).write_bytes(_BY_RULE.dump_json(checked, indent=2) + b"\n")


def check_can_score(policy: Policy | PolicyDefinition, settings: Settings) -> None:
    """Refuses a policy that has only its rule to be scored by, if the starter is turned off."""
    if settings.starter == "none" and policy.name != HATE and not policy.model:
        raise StarterOffError(
            f"The rule of {policy.name} cannot be scored, because a written rule needs the starter, and the setting "
            "`starter` is none. Turn the starter on, or name a classifier as the policy's `model`."
        )


def adopt_starter(home: Home) -> None:
    """Stores the starter in a home that lacks it.

    A home in which no version has ever been live is new. There it goes live, with the policies that it was tuned for.
    """
    if not (folder := starter_folder(home.settings.starter)):
        return
    if _is_stored(home.versions, _card_for(home.versions, folder)):
        return
    with home.lock(LOCK):
        if not _is_stored(home.versions, card := _card_for(home.versions, folder)):
            is_first = home.versions.live() is None
            if is_first and (listed := folder / _TUNED_POLICIES).exists():  # first, as the version marks this as done
                home.policies.enable_untouched(json.loads(listed.read_bytes()))
            add_version(home, folder, card, examples=[], fingerprint="", live=is_first, name=card.version)


def current_starter(home: Home) -> Version | None:
    """Returns the stored version of the starter that the settings name, or None if it is turned off."""
    folder = starter_folder(home.settings.starter)
    return home.versions.get(_card_for(home.versions, folder).version) if folder else None


def newer_starter(home: Home, version: Version) -> ModelCard | None:
    """Returns the current starter's card if `version` is an older starter or builds on one, and else None."""
    has_its_own_copy = version.card.is_measured and version.card.recipe.builds_on_the_starter
    if not (has_its_own_copy and (folder := starter_folder(home.settings.starter))):
        return None
    card = _card_for(home.versions, folder)
    return None if _text_encoder(card) == _text_encoder(version.card) else card


def starter_advice(home: Home, policy: str = HATE) -> str | None:
    """Says how to move to the current starter, if the live version has an older one. Commands are in backticks."""
    versions = home.versions.of(policy)
    if versions.live() is None or not (card := newer_starter(home, live := versions.get())):
        return None
    target = card.version if policy == HATE else f"{STARTER} --policy {policy}"
    promote = f"run `memesift models promote {target}`"
    if is_starter(live.version):
        return f"Version {live.version} is live, and {card.version} is the current starter. To use it, {promote}."
    return (
        f"Version {live.version} builds on an earlier starter than {card.version}. `memesift retrain` trains your "
        f"labels on {card.version}, through the gate. To use it without them, {promote}."
    )


def _card_for(versions: Versions, folder: Path) -> ModelCard:
    """Returns the starter's card, with the version name that it has in this home or will get when it is stored."""
    card = archive.read_card(folder)
    stored = [each.card for each in versions.all() if is_starter(each.version)]
    free = f"{STARTER}-{len(stored) + 1}" if stored else STARTER
    name = next((each.version for each in stored if each.created == card.created), free)
    return card.model_copy(update={"version": name})


def _is_stored(versions: Versions, card: ModelCard) -> bool:
    return any(each.version == card.version for each in versions.all())


def _text_encoder(card: ModelCard) -> str:
    """Returns the identity of the starter's text encoder, which follows the plus sign in a fusion model's encoder."""
    return card.encoder.partition("+")[2]
