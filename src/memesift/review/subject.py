"""The post or meme that a reviewer looks at, and the reports and appeals that they are shown with it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple, Self

from sqlalchemy import Row

from memesift.schema.meme import Meme
from memesift.schema.review import TaskKind
from memesift.store.review_tasks import COMPLAINTS
from memesift_client.replies import HATE, Report, Reports

_REPORTS_SHOWN = 20


class Subject(NamedTuple):
    """The meme that a label or a review task is about, and its post if it names one."""

    meme: Meme
    verdict: str | None
    ref: str | None
    kind: TaskKind | None = None
    """The kind of the review task by whose id the caller named this subject. None if it was named another way."""
    seen_until: datetime | None = None
    """When the reviewer looked. They have not seen later reports and appeals. None means that they have seen all."""
    policy: str = HATE
    review: str | None = None
    """The id of the review task by which the caller named this subject."""
    is_blind: bool = False
    """Whether that task hides its post and its meme's labels from the reviewer."""

    def under(self, policy: str | None) -> Self:
        """Returns the same subject under the policy that a caller names. It is unchanged if they name none."""
        if policy in (None, self.policy):
            return self
        # The task's own kind says nothing about another policy, except that the reviewer was shown no appeal under it.
        return self._replace(policy=policy or HATE, kind="report" if self.kind else None)

    def is_post_of(self, task: Row[Any]) -> bool:
        return bool((self.verdict and task.verdict == self.verdict) or (self.ref and task.ref == self.ref))

    def has_seen(self, task: Row[Any]) -> bool:
        """Returns whether the reviewer was shown a task. An appeal is not shown under another kind or policy."""
        if task.kind == "appeal" and (self.kind not in (None, "appeal") or task.policy != self.policy):
            return False
        return not self.looked_before(task)

    def looked_before(self, task: Row[Any]) -> bool:
        """Returns whether the task is a report or an appeal that arrived after the reviewer looked."""
        return task.kind in COMPLAINTS and self.seen_until is not None and task.created_at > self.seen_until

    def appeal_among(self, tasks: Iterable[Row[Any]]) -> Row[Any] | None:
        """Returns the open appeal that a label on this subject would decide."""
        seen = (task for task in tasks if task.kind == "appeal" and self.is_post_of(task) and self.has_seen(task))
        return min(seen, key=lambda task: task.created_at, default=None)

    def reports_among(self, tasks: Iterable[Row[Any]], now: datetime) -> Reports:
        """Divides a meme's open appeals and reports into those on this post and those on others. Appeals come first."""
        own, others = list[Row[Any]](), list[Row[Any]]()
        for task in sorted(tasks, key=lambda task: (task.kind, task.created_at)):
            if task.kind in COMPLAINTS and self.has_seen(task):
                (own if self.is_post_of(task) else others).append(task)
        reports, other_reports = ([as_report(task) for task in some[:_REPORTS_SHOWN]] for some in (own, others))
        return Reports(reports=reports, other_reports=other_reports, as_of=now)


def as_report(task: Row[Any]) -> Report:
    return Report(
        review=task.id,
        kind=task.kind,
        policy=task.policy,
        id=task.verdict,
        ref=task.ref,
        context=task.context,
        created_at=task.created_at,
    )
