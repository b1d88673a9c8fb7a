"""Raises a cluster of copies for review when it grows fast across senders, and keeps its pictures from then on."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from cachetools import TTLCache
from sqlalchemy import Connection, Row

from memesift.matching.near_duplicates import group_by
from memesift.matching.rewording import Comparison
from memesift.review.admission import Admission, ScoredMeme
from memesift.review.cleared import Cleared
from memesift.review.overrides import labels_on, with_statuses
from memesift.review.precedence import label_for_meme
from memesift.review.status import Status, awaiting_review
from memesift.review.tasks import pass_on
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store import clusters, review_tasks
from memesift.store.audit_log import note
from memesift.store.concurrent_writes import lock, require_exclusive
from memesift.store.memes import meme_of
from memesift.store.verdicts import posts_by_id

POSTS, SENDERS, WINDOW = 10, 5, timedelta(minutes=10)
"""A raid has this many unsettled posts from this many senders within this time. Posts with no sender count as one's."""
RAISED = "raid.raised"

_LOOKED_AT = 200  # a cluster's newest posts
_PICTURES = 100  # posts of a raid, up to which their pictures are kept
_CLEARED_SECONDS = 60  # for which a cluster's labels are remembered, so that a popular, harmless meme costs little


class RaidWatch:
    def __init__(self, keep_days: float) -> None:
        self._keep = timedelta(days=keep_days)
        self._cleared: TTLCache[int, Cleared] = TTLCache(10_000, _CLEARED_SECONDS)

    def watch(
        self,
        connection: Connection,
        admission: Admission,
        batch: Sequence[ScoredMeme],
        cluster_of: Mapping[str, int],
        started: Collection[int],
        policies: Mapping[str, Policy],
    ) -> None:
        """Looks at the clusters to which a stored batch has added unsettled posts. It has `started` some of them.

        Batches take turns to count the posts of a cluster that is no raid yet, so the last of them sees all.
        """
        unsettled = (each for each in batch if each.meme.key in cluster_of and not _is_settled(each))
        grown = {
            cluster: posts
            for cluster, posts in group_by(lambda each: cluster_of[each.meme.key], unsettled).items()
            if cluster not in started or len(posts) >= POSTS
        }
        tasks, settled = review_tasks.of_raids(connection, grown), clusters.settled_under(connection, grown)
        counted: dict[int, set[str]] = {}
        for cluster, posts in grown.items():
            for task in (task for task in tasks[cluster] if task.label is None):
                _join(connection, admission, task, posts)
            asked = {task.policy for task in tasks[cluster]} | {name for raid, name in settled if raid == cluster}
            if any(each.submission.sender for each in posts) and self._is_news(cluster, posts, asked, policies):
                counted[cluster] = asked
        lock(connection, (f"cluster {cluster}" for cluster in counted))
        for cluster, asked in counted.items():
            for policy in self._policies_to_ask(connection, cluster, asked, policies):
                if self._raise(connection, admission, cluster, policy, grown[cluster]) and not asked:
                    note(connection, RAISED, raid=cluster, policy=policy)
                    asked.add(policy)

    def _is_news(
        self, cluster: int, posts: Sequence[ScoredMeme], asked: Collection[str], policies: Mapping[str, Policy]
    ) -> bool:
        """Returns whether a batch could raise a cluster under a policy that has not been `asked` about it."""
        for each in posts:
            held = awaiting_review({name: its.decision for name, its in each.verdict.policies.items()}, policies)
            wanted = {*held}.difference(asked) if held or asked else {_first_enabled(policies)}
            if not all(self._is_cleared(cluster, name, each) for name in wanted):
                return True
        return False

    def _is_cleared(self, cluster: int, policy: str, scored: ScoredMeme) -> bool:
        cleared = self._cleared.get(cluster)
        return cleared is not None and cleared.has(policy, scored.meme, is_flagged=scored.verdict.decision != "allow")

    def _policies_to_ask(
        self, connection: Connection, cluster: int, asked: Collection[str], policies: Mapping[str, Policy]
    ) -> list[str]:
        """Returns each new policy that holds a crowd of a cluster's posts. A new raid has one even if none does."""
        newest, since = clusters.newest_posts(connection, cluster, _LOOKED_AT), datetime.now(UTC) - WINDOW
        recent = [post for post in newest if post.created_at >= since and post.source == "model"]
        if not (_is_a_crowd(recent) and (leader := clusters.leader_of(connection, cluster))):
            return []
        found = with_statuses(connection, posts_by_id(connection, (post.id for post in newest)))
        known = {post.id: (meme_of(post), status) for post, status in found}
        given = [
            (leader, label) for its in labels_on(connection, [leader])[0].values() if (label := label_for_meme(its))
        ]
        given += [(meme, label) for meme, status in known.values() for label in status.labels.values()]
        self._cleared[cluster] = cleared = Cleared(given)
        recent = [post for post in recent if post.id in known and _is_open(known[post.id][1])]
        held = {
            name: [post for post in recent if name in known[post.id][1].awaiting_review(policies)] for name in policies
        }

        def is_a_raid(policy: str, posts: Sequence[Row[Any]]) -> bool:
            def is_unjudged(meme: Meme, status: Status) -> bool:
                return not cleared.has(policy, meme, is_flagged=status.decision != "allow")

            return policy not in asked and _is_a_crowd([post for post in posts if is_unjudged(*known[post.id])])

        if (wanted := [name for name, posts in held.items() if is_a_raid(name, posts)]) or asked:
            return wanted
        likeliest = sorted((name for name in held if held[name]), key=lambda name: -len(held[name]))
        return [name for name in (*likeliest, _first_enabled(policies)) if is_a_raid(name, recent)][:1]

    def _raise(
        self, connection: Connection, admission: Admission, cluster: int, policy: str, posts: Sequence[ScoredMeme]
    ) -> bool:
        """Adds a raid's task under one policy. Returns False if the batch has no post for it to show."""
        if not (unjudged := [each for each in posts if not self._is_cleared(cluster, policy, each)]):
            return False
        require_exclusive(connection)  # so no batch raises it too, or adds posts that its task does not count
        shown = _like_the_leader(clusters.leader_of(connection, cluster), unjudged) or unjudged[0]
        for scored in (shown, *posts[:_PICTURES]):
            admission.keep_for_a_raid(scored, is_needed=scored is shown)
        clusters.make_raid(connection, cluster)
        count = len(clusters.newest_posts(connection, cluster, _LOOKED_AT))
        columns = {"priority": count, "copies": len(posts), "expires_at": datetime.now(UTC) + self._keep}
        review_tasks.add(connection, policy, "raid", shown.meme, shown.verdict.id, **columns)
        return True


def _join(connection: Connection, admission: Admission, task: Row[Any], posts: Sequence[ScoredMeme]) -> None:
    """Adds posts to a raid's open task. It counts those since it was raised, and the largest is asked first."""
    for scored in posts[: max(_PICTURES - task.copies, 0)]:
        admission.keep_for_a_raid(scored, is_needed=False)
    if task.asked_at is None and task.copies < _PICTURES and (plain := _plainer_post(connection, task, posts)):
        require_exclusive(connection)
        admission.keep_for_a_raid(plain, is_needed=True)
        grown = {"copies": task.copies + len(posts), "priority": task.priority + len(posts)}
        pass_on(connection, task, verdict=plain.verdict.id, meme=plain.meme.key, lookup=plain.meme.lookup, **grown)
    else:
        admission.add_copies(task, len(posts), priority=len(posts))


def _plainer_post(connection: Connection, task: Row[Any], posts: Sequence[ScoredMeme]) -> ScoredMeme | None:
    """Finds a post to replace a mirror image or a screenshot in a task, as a label settles only what is like it."""
    leader, shown = clusters.leader_of(connection, task.cluster), meme_of(task)
    if not leader or Comparison(leader, shown).has_same_words or not Comparison(leader, shown).says_the_same:
        return None
    return _like_the_leader(leader, posts)


def _like_the_leader(leader: Meme | None, posts: Sequence[ScoredMeme]) -> ScoredMeme | None:
    return next((each for each in posts if leader and Comparison(leader, each.meme).has_same_words), None)


def _first_enabled(policies: Mapping[str, Policy]) -> str:
    return next(name for name, policy in policies.items() if policy.enabled)


def _is_a_crowd(posts: Sequence[Row[Any]]) -> bool:
    return len(posts) >= POSTS and len({post.sender or None for post in posts}) >= SENDERS


def _is_settled(scored: ScoredMeme) -> bool:
    verdict = scored.verdict
    return verdict.source == "review" or (verdict.decision == "block" and verdict.decided_by != "model")


def _is_open(status: Status) -> bool:
    """Returns whether no person and no hash list has settled a post."""
    is_listed = status.decision == "block" and status.decided_by == "list"
    return not (status.quarantined or is_listed or any(label.violates for label in status.labels.values()))
