"""Adds, enables and disables policies, and brings the posts and review tasks of each up to date."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import Connection, Engine

from memesift.policies.shipped import shipped_names, shipped_policy
from memesift.review.announcements import Events
from memesift.review.quality.tasks import restore_tie_breaks
from memesift.review.states import TaskAction
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.review.tasks import move
from memesift.schema import limits
from memesift.schema.errors import BadInputError, NotFoundError, PolicyChangedError, QuarantinedError
from memesift.schema.meme import Example
from memesift.schema.policy import HATE, Policy, PolicyDefinition
from memesift.schema.submission import storable
from memesift.store import hash_lists, policies
from memesift.store.database import writing
from memesift.store.kept_files import KeptFiles, Upload, with_those_of
from memesift.store.labels import LABELS, NOT_UNDONE
from memesift.store.meme_lookup import Reach
from memesift.store.memes import Memes, keep_for_training, meme_of
from memesift.store.quarantine_copies import HiddenPictures
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import COMPLAINTS, OPEN, TASKS
from memesift.store.tables import labels, reviews

log = logging.getLogger(__name__)

EXAMPLE_IS_GONE = "One of the examples has been erased, or its picture is no longer kept. Remove it."

_SHIPPED, _POLICY_FILE = "memesift", "policy.md"  # the authors of the revisions that nobody added by hand


class Policies:
    def __init__(self, engine: Engine, memes: Memes, events: Events, files: KeptFiles) -> None:
        self._engine = engine
        self._memes = memes
        self._files = files
        self._sweeps = Sweeps(engine, events)

    def all(self) -> list[Policy]:
        """Returns the latest revision of every policy, enabled or not."""
        with self._engine.connect() as connection:
            return list(policies.all_policies(connection).values())

    def enabled(self) -> list[Policy]:
        return [each for each in self.all() if each.enabled]

    def get(self, name: str) -> Policy:
        """Returns a policy's latest revision, or raises `UnknownPolicyError`."""
        with self._engine.connect() as connection:
            return policies.get_policy(connection, name)

    def revisions(self, name: str) -> list[Policy]:
        with self._engine.connect() as connection:
            return policies.revisions_of(connection, policies.get_policy(connection, name).name)

    def examples(self, name: str) -> list[Example]:
        """Returns the examples of a policy's latest revision, except those that are in quarantine."""
        with self._engine.connect() as connection:
            index, rows = quarantined(connection), policies.example_rows(connection, name)
            shown = [row for row in rows if not index.contains(row.picture, row.pdq)]
        return [Example(self._memes.from_row(row), row.violates) for row in shown]

    def check_can_add(self, name: str, examples: Sequence[Example]) -> None:
        """Raises what `add` would, so that a caller need not read the examples' pictures to find out."""
        with self._engine.connect() as connection:
            _check_examples(connection, name, examples)
            _check_room_for(connection, name)

    def add(
        self,
        definition: PolicyDefinition,
        who: str,
        examples: Sequence[Example] = (),
        uploads: Sequence[Upload] = (),
        *,
        replaces: int | None = None,
    ) -> Policy:
        """Stores a policy's next revision and enables it. An example's picture must be stored, or in `uploads`.

        With `replaces`, it refuses unless that is the policy's latest revision, which is 0 for a new policy.
        """
        shown = [each.meme for each in examples]
        with self._files.writing(with_those_of(shown, uploads)) as (connection, has_picture):
            _check_examples(connection, definition.name, examples)
            if not all(map(has_picture, shown)):
                raise NotFoundError(EXAMPLE_IS_GONE)
            latest = policies.add_revision(connection, definition, who) - 1
            if replaces not in (None, latest):
                raise PolicyChangedError(
                    f"Someone has saved revision {latest} of {definition.name} meanwhile, so yours was not saved. "
                    "Copy your words, and edit that revision."
                )
            keep_for_training(connection, shown)
            policies.replace_examples(connection, definition.name, examples)
            policies.log_change(connection, "added", definition.name)
            reaches = _enable(connection, definition.name)
            if definition.action == "escalate":
                changed = hash_lists.stop_blocking(connection, definition.name)
                reaches += map(Reach.only, hash_lists.entries_of(connection, changed))
            sweep = schedule_sweep(connection, reaches, is_undo=False)
        self._sweeps.begin(sweep)
        return self.get(definition.name)

    def enable(self, name: str) -> Policy:
        with writing(self._engine) as connection:
            sweep = schedule_sweep(connection, _enable(connection, name), is_undo=False)
        self._sweeps.begin(sweep)
        return self.get(name)

    def disable(self, name: str) -> Policy:
        """Stops a policy from judging new posts, and frees the posts that it only holds. Its removals stand."""
        with writing(self._engine) as connection:
            sweep = schedule_sweep(connection, _disable(connection, name), is_undo=True)
        self._sweeps.begin(sweep)
        return self.get(name)

    def enable_untouched(self, names: Iterable[str]) -> None:
        """Enables those of the policies that nobody has disabled."""
        untouched = {each.name for each in self.all() if not (each.enabled or each.disabled_at)}
        for name in untouched.intersection(names):
            self.enable(name)

    def adopt_shipped(self, rule_file: Path) -> None:
        """Stores the shipped policies that this home lacks, with only `hate` enabled.

        The text of `rule_file` becomes the rule of `hate`, when it is first found and whenever it has been edited.
        """
        written = _read_rule(rule_file)
        with self._engine.connect() as connection:
            if not _lacking(connection, written):  # checked first, so that opening a home takes no write lock
                return
        with writing(self._engine) as connection:
            for definition, who in _lacking(connection, written):
                if policies.add_revision(connection, definition, who) == 1 and definition.name == HATE:
                    policies.set_enabled(connection, HATE, True)


def _check_examples(connection: Connection, name: str, examples: Sequence[Example]) -> None:
    if len(examples) > limits.POLICY_EXAMPLES:
        raise BadInputError(
            f"A policy has at most {limits.POLICY_EXAMPLES} examples, and this has {len(examples)}. "
            f"Give the others as labels: memesift data import FILE --policy {name}"
        )
    if any(map(HiddenPictures(connection).matches, (each.meme for each in examples))):
        raise QuarantinedError


def _check_room_for(connection: Connection, name: str) -> None:
    enabled = [each.name for each in policies.all_policies(connection).values() if each.enabled]
    if name not in enabled and len(enabled) >= limits.ENABLED_POLICIES:
        raise BadInputError(
            f"{limits.ENABLED_POLICIES} policies are enabled, which is the most. Disable one first: "
            "memesift policies disable NAME"
        )


def _enable(connection: Connection, name: str) -> list[Reach]:
    """Enables a policy. Returns the reach of its labels and lists, which now decide posts from while it was off."""
    if policies.get_policy(connection, name).enabled:
        return []
    _check_room_for(connection, name)
    policies.set_enabled(connection, name, True)
    policies.log_change(connection, "enabled", name)
    restore_tie_breaks(connection, name)
    violations = connection.execute(LABELS.where(labels.c.policy == name, labels.c.violates, NOT_UNDONE))
    reaches = [Reach.of(meme_of(row)) for row in violations]
    its_lists = (each.name for each in hash_lists.all_lists(connection).values() if each.policy == name)
    return [*reaches, *map(Reach.only, hash_lists.entries_of(connection, its_lists))]


def _disable(connection: Connection, name: str) -> list[Reach]:
    """Disables a policy and drops its review tasks, except reports and appeals. Returns the reach of its held posts."""
    if not policies.get_policy(connection, name).enabled:
        return []
    if not any(each.enabled for each in policies.all_policies(connection).values() if each.name != name):
        raise BadInputError(f"{name} is the only policy that is enabled. Enable another first.")
    policies.set_enabled(connection, name, False)
    policies.log_change(connection, "disabled", name)
    tasks = connection.execute(TASKS.where(OPEN, reviews.c.policy == name, reviews.c.kind.not_in(COMPLAINTS))).all()
    move(connection, TaskAction.CANCEL, tasks)
    return [Reach.of(meme_of(task)) for task in tasks if task.kind == "flagged"]


def _lacking(connection: Connection, written: str) -> list[tuple[PolicyDefinition, str]]:
    """Returns the revisions that `adopt_shipped` must add, each with its author."""
    stored = policies.all_policies(connection)
    lacking = {name: (shipped_policy(name), _SHIPPED) for name in shipped_names() if name not in stored}
    earlier = [each.rule for each in policies.revisions_of(connection, HATE) if each.who == _POLICY_FILE]
    if written and [written] != earlier[-1:]:
        hate = (stored.get(HATE) or shipped_policy(HATE)).model_dump(include=set(PolicyDefinition.model_fields))
        # The rule is not validated, as the file has no limit on its length. No model reads the rule of `hate`.
        definition = PolicyDefinition.model_validate(hate | {"rule": _POLICY_FILE}).model_copy(update={"rule": written})
        lacking[HATE] = definition, _POLICY_FILE
    return list(lacking.values())


def _read_rule(path: Path) -> str:
    try:
        return storable(path.read_text("utf-8-sig", errors="replace").strip())
    except FileNotFoundError:
        return ""
    except OSError as error:
        log.warning("The rule of `hate` stays as it is, because %s cannot be read: %s.", path, error.strerror)
        return ""
