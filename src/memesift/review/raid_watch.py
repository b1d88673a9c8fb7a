"""Raises a cluster of copies for review when it grows fast across senders, and keeps its pictures from then on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from cachetools import TTLCache
from sqlalchemy import Connection, Row

from memesift.matching.copy_rules import match_copy
from memesift.matching.near_duplicates import group_by
from memesift.review.admission import Admission, ScoredMeme
from memesift.review.overrides import labels_on, with_statuses
from memesift.review.precedence import label_for_meme
from memesift.review.status import Status
from memesift.store import clusters, review_tasks
from memesift.store.audit_log import note
from memesift.store.policies import all_policies
from memesift.store.verdicts import posts_by_id

POSTS, SENDERS, WINDOW = 10, 5, timedelta(minutes=10)
"""A raid has this many unsettled posts from this many senders within this time. Posts with no sender count as one's."""
RAISED = "raid.raised"

_LOOKED_AT = 200  # a cluster's newest posts
_PICTURES = 100  # posts of a raid, up to which their pictures are kept
_CLEARED_SECONDS = 60  # before a cluster that a person has cleared is looked at again


class RaidWatch:
    def __init__(self, keep_days: float) -> None:
        self._keep = timedelta(days=keep_days)
        self._cleared: TTLCache[int, bool] = TTLCache(10_000, _CLEARED_SECONDS)

    def watch(
        self,
        connection: Connection,
        admission: Admission,
        batch: Sequence[ScoredMeme],
        cluster_of: Mapping[str, int],
        started: Collection[int],
    ) -> None:
        """Looks at the clusters to which a stored batch has added unsettled posts. It has `started` some of them."""
        unsettled = (each for each in batch if each.meme.key in cluster_of and not _is_settled(each))
        grown = {
            cluster: posts
            for cluster, posts in group_by(lambda each: cluster_of[each.meme.key], unsettled).items()
            if cluster not in self._cleared and (cluster not in started or len(posts) >= POSTS)
        }
        tasks = review_tasks.of_raids(connection, grown)
        for cluster, posts in grown.items():
            if task := tasks.get(cluster):
                if task.label is None:
                    _join(connection, admission, task, posts)
            elif any(each.submission.sender for each in posts) and (policy := self._policy_to_ask(connection, cluster)):
                self._raise(connection, admission, cluster, policy, posts)

    def _policy_to_ask(self, connection: Connection, cluster: int) -> str | None:
        """Returns the policy under which a cluster needs review as a raid, or None if it does not."""
        newest, since = clusters.newest_posts(connection, cluster, _LOOKED_AT), datetime.now(UTC) - WINDOW
        recent = [post for post in newest if post.created_at >= since and post.source == "model"]
        if not (_is_a_crowd(recent) and (leader := clusters.leader_of(connection, cluster))):
            return None
        found = with_statuses(connection, posts_by_id(connection, (post.id for post in newest)))
        statuses, policies = {post.id: status for post, status in found}, all_policies(connection)
        recent = [post for post in recent if _is_open(statuses[post.id])]
        held = Counter(name for post in recent for name in statuses[post.id].awaiting_review(policies))
        given = [label for status in statuses.values() for label in status.labels.values()]
        given += filter(None, map(label_for_meme, labels_on(connection, [leader])[0].values()))
        cleared = {label.policy for label in given if label.scope == "meme" and not label.violates}
        wanted = [name for name, _ in held.most_common() if name not in cleared]
        if cleared and not wanted:
            self._cleared[cluster] = True
            return None
        return (
            [*wanted, *(name for name, policy in policies.items() if policy.enabled)][0]
            if _is_a_crowd(recent)
            else None
        )

    def _raise(
        self, connection: Connection, admission: Admission, cluster: int, policy: str, posts: Sequence[ScoredMeme]
    ) -> None:
        leader = clusters.leader_of(connection, cluster)
        shown = next((each for each in posts if leader and match_copy(leader, each.meme) == "certain"), posts[0])
        for scored in (shown, *posts[:_PICTURES]):
            admission.keep_for_a_raid(scored, is_needed=scored is shown)
        clusters.make_raid(connection, cluster)
        count = len(clusters.newest_posts(connection, cluster, _LOOKED_AT))
        columns = {"priority": count, "copies": len(posts), "expires_at": datetime.now(UTC) + self._keep}
        review_tasks.add(connection, policy, "raid", shown.meme, shown.verdict.id, **columns)
        note(connection, RAISED, raid=cluster, policy=policy)


def _join(connection: Connection, admission: Admission, task: Row[Any], posts: Sequence[ScoredMeme]) -> None:
    """Adds posts to an open raid. Its task counts those since it was raised, and the largest is asked first."""
    for scored in posts[: max(_PICTURES - task.copies, 0)]:
        admission.keep_for_a_raid(scored, is_needed=False)
    review_tasks.change(connection, [task.id], copies=task.copies + len(posts), priority=task.priority + len(posts))


def _is_a_crowd(posts: Sequence[Row[Any]]) -> bool:
    return len(posts) >= POSTS and len({post.sender or None for post in posts}) >= SENDERS


def _is_settled(scored: ScoredMeme) -> bool:
    verdict = scored.verdict
    return verdict.source == "review" or (verdict.decision == "block" and verdict.decided_by != "model")


def _is_open(status: Status) -> bool:
    """Returns whether no person and no hash list has settled a post."""
    is_listed = status.decision == "block" and status.decided_by == "list"
    return not (status.quarantined or is_listed or any(label.violates for label in status.labels.values()))
