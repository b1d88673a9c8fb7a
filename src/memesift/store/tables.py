"""The database's tables. A change here needs a migration beside it; a test checks that the two agree."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
    true,
)

metadata = MetaData()

_BIG_ID = BigInteger().with_variant(Integer, "sqlite")  # SQLite's integer ids already have 64 bits
_JUDGED = text("judged IS NOT NULL")


class Utc(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no time zone, so this adds it again."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


memes = Table(
    "memes",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("lookup", String(64), nullable=False, index=True),
    Column("text", Text, nullable=False),  # as it was sent, so that a later normaliser starts from the original
    Column("caption", Text, nullable=False, server_default=""),  # also as it was sent
    Column("reading", Text),  # the words that were read in its picture; null when it was not read
    Column("unreadable", Boolean, nullable=False, server_default=false()),
    Column("reader", String(64)),
    Column("words_lookup", String(64)),  # finds the copies that read the same
    Column("picture", String(64), index=True),
    Column("pdq", LargeBinary),  # `Picture.fingerprint`, which is more than a PDQ hash if the picture is plain
    Column("view_count", Integer, nullable=False, server_default="1"),
    Column("kept_for", String(16)),  # why its picture is stored; null when it is not
    Column("kept_at", Utc),
    Column("created_at", Utc, nullable=False),
    Column("signature", LargeBinary),  # see `matching.signatures`
    Column("codes", LargeBinary),  # see `matching.copy_codes`
    Column("serial", BigInteger),  # it rises as codes are stored. See `store.rising_numbers`
    Index("ix_memes_codes", "serial", "codes"),
    Index("ix_memes_kept", "kept_for", "kept_at"),
    Index("ix_memes_words", "words_lookup", "pdq"),
)

# The searchable text of each meme. The index `trigrams` on it differs by database, and only the migration knows it.
texts = Table(
    "texts",
    metadata,
    Column("id", _BIG_ID, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, unique=True),
    Column("folded", Text, nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False),
    Column("ref", Text, index=True),
    Column("sender", Text),
    Column("raw_probability", Float, nullable=False),
    Column("score", Float, nullable=False),
    Column("hateful", Boolean, nullable=False),
    Column("decision", String(8), nullable=False),
    Column("model_decision", String(8), nullable=False),  # the strictest of the models' own decisions
    Column("decided_by", String(16), nullable=False, server_default="model"),
    Column("policies", JSON, nullable=False, server_default="{}"),  # see `store.policy_verdicts`
    Column("announcement", JSON(none_as_null=True)),  # what its platform was last told; null while that is the verdict
    Column("source", String(8), nullable=False),
    Column("label_id", Integer),
    Column("model_version", String(16), nullable=False),
    Column("text_source", String(8), nullable=False, server_default="caller"),
    Column("language", String(16)),
    Column("created_at", Utc, nullable=False, index=True),
    Column("cluster", BigInteger),  # the row in `clusters` may be gone
    Column("country", String(2)),
    Index("ix_verdicts_cluster_time", "cluster", "created_at"),
    Index("ix_verdicts_sender_time", "sender", "created_at"),
    Index("ix_verdicts_version_time", "model_version", "created_at"),
    Index("ix_verdicts_meme_time", "meme", "created_at"),
    Index("ix_verdicts_decision_time", "decision", "created_at"),
)

policies = Table(
    "policies",
    metadata,
    Column("name", String(40), primary_key=True),
    Column("revision", Integer, nullable=False),  # the latest
    Column("enabled", Boolean, nullable=False),
    Column("disabled_at", Utc),
)

# Append-only.
policy_revisions = Table(
    "policy_revisions",
    metadata,
    Column("policy", ForeignKey("policies.name"), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("rule", Text, nullable=False),
    Column("statement", Text),
    Column("priority", String(16), nullable=False),
    Column("action", String(16), nullable=False),
    Column("model", JSON(none_as_null=True)),
    Column("who", Text, nullable=False),
    Column("created_at", Utc, nullable=False),
)

# The examples of each policy's latest revision. They guide its model, and are not labels.
policy_examples = Table(
    "policy_examples",
    metadata,
    Column("policy", ForeignKey("policies.name"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("violates", Boolean, nullable=False),
)

candidates = Table(
    "candidates",
    metadata,
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("hateful", Boolean, nullable=False),
    Column("raw_probability", Float, nullable=False),
    Column("model_version", String(16), nullable=False),
    Column("created_at", Utc, nullable=False),
)

# Append-only, except for erasure.
labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("lookup", String(64), nullable=False, index=True),
    Column("words_lookup", String(64), index=True),  # see `memes.label_words_lookup`; a new reading updates it
    Column("verdict", ForeignKey("verdicts.id"), index=True),
    Column("policy", String(40), nullable=False, server_default="hate"),
    Column("revision", Integer, nullable=False, server_default="1"),
    Column("action", String(16), nullable=False, server_default="remove"),  # that of the revision
    Column("violates", Boolean, nullable=False),
    Column("who", Text, nullable=False),
    Column("source", String(16), nullable=False),
    Column("scope", String(8), nullable=False),
    Column("reason", Text),
    Column("created_at", Utc, nullable=False),
    Column("idempotency_key", String(64), index=True, unique=True),  # a hash of the reviewer and the key that was sent
    Column("raid", BigInteger, index=True),  # the cluster, if the label is one of those that settled a raid
    Index("ix_labels_source", "source"),
    sqlite_autoincrement=True,  # or an erased label's id would go to the next
)

# Append-only, except for erasure.
retractions = Table(
    "retractions",
    metadata,
    Column("label", ForeignKey("labels.id"), primary_key=True),
    Column("who", Text, nullable=False),
    Column("created_at", Utc, nullable=False),
)

# The blind answers that are compared with a label. They decide no post, and an undo deletes one.
opinions = Table(
    "opinions",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # from the sequence of labels' ids
    Column("review", String(32), nullable=False, unique=True),  # the task, which is deleted when it is answered
    Column("kind", String(16), nullable=False),  # "second_opinion" or "check"
    Column("checked", ForeignKey("labels.id"), nullable=False, index=True),
    Column("violates", Boolean, nullable=False),
    Column("who", Text, nullable=False),
    Column("reason", Text),
    Column("language", String(16)),  # that of the task
    Column("created_at", Utc, nullable=False),
)

# The labels that each policy's latest challenger, which did not train on them, most disagreed with.
doubts = Table(
    "doubts",
    metadata,
    Column("label", ForeignKey("labels.id"), primary_key=True),
    Column("doubt", Float, nullable=False),  # its probability for the opposite answer
)

# What a judge said about a meme, or how far asking it has got.
judgements = Table(
    "judgements",
    metadata,
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("policy", String(40), primary_key=True),
    Column("judge", String(64), primary_key=True),  # a hash of its model and the policy's rule
    Column("model", Text, nullable=False),
    Column("lookup", String(64), nullable=False, index=True),
    Column("purpose", String(16), nullable=False),
    Column("is_copy", Boolean, nullable=False),  # the judge was asked about a copy of the meme, whose row this repeats
    Column("state", String(16), nullable=False),  # "claimed", "answered" or "failed"
    Column("attempts", Integer, nullable=False),
    Column("asked_at", Utc, index=True),
    Column("due_at", Utc),  # when a claim runs out or a failure is retried; null if it is never asked again
    Column("answered_at", Utc),
    Column("probability", Float),
    Column("from_logprobs", Boolean),
    Column("is_partial", Boolean),
    Column("reason", Text),
    Column("is_sampled", Boolean),  # whether it went to people instead; null unless the judge could have settled it
    Column("is_swayed", Boolean),  # whether it failed the control question of `judge.guards`; null if not asked
)

judge_grants = Table(
    "judge_grants",
    metadata,
    Column("policy", String(40), primary_key=True),
    Column("answer", String(16), primary_key=True),
    Column("judge", String(64), nullable=False),
    Column("model", Text, nullable=False),
    Column("created_at", Utc, nullable=False),
    Column("settled", Integer, nullable=False),
    Column("stepped_back", Text),
)

# It has at most one row. See `store.judge_status`.
judge_status = Table(
    "judge_status",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("counted_at", Utc),
    Column("spent", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("problem", Text),
    Column("paused_until", Utc),
)

# The memes whose altered copies are looked for, as they have a violating label that has not been undone.
originals = Table(
    "originals",
    metadata,
    Column("id", Integer, primary_key=True),  # a meme gets a new one with a new reading or signature
    Column("meme", ForeignKey("memes.key"), nullable=False, unique=True),
    Column("is_scanned", Boolean, nullable=False, index=True),  # whether its earlier copies have been looked for
    sqlite_autoincrement=True,
)

# The altered copies of labelled memes. A row decides nothing unless a violating label is in force on the original.
matches = Table(
    "matches",
    metadata,
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("original", ForeignKey("memes.key"), primary_key=True, index=True),
    Column("match", String(8)),  # "certain" or "likely"; null if a person said that it is no copy
)

hash_lists = Table(
    "hash_lists",
    metadata,
    Column("name", String(40), primary_key=True),
    Column("policy", String(40), nullable=False),
    Column("action", String(8), nullable=False),
    Column("distance", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("imported_at", Utc, nullable=False),
    Column("hashes", LargeBinary, nullable=False),  # end to end. It is last, so that SQLite reads the others quickly
)

# The posted memes that a hash list has.
listed = Table(
    "listed",
    metadata,
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("hash_list", ForeignKey("hash_lists.name"), primary_key=True, index=True),
    Column("hash", LargeBinary, nullable=False),  # the nearest in the list
    Column("distance", Integer, nullable=False),
)

# Groups of recent posts that are copies of one meme. A raid is a cluster that has been raised for review.
clusters = Table(
    "clusters",
    metadata,
    Column("id", _BIG_ID, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),  # the leader, which new posts must resemble
    Column("expires_at", Utc, index=True),  # null for a raid, which lasts as long as its posts
    sqlite_autoincrement=True,
)

# The review tasks. `review.states` derives their state from `label`, `withheld` and `held_until`.
reviews = Table(
    "reviews",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("policy", String(40), nullable=False, server_default="hate"),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("lookup", String(64), nullable=False, index=True),
    Column("verdict", ForeignKey("verdicts.id"), index=True),
    Column("priority", Float, nullable=False),  # within its kind; the highest is asked first
    Column("copies", Integer, nullable=False),
    Column("chance", Float),  # for an audit, the probability with which it was sampled
    Column("context", Text),
    Column("language", String(16)),
    Column("created_at", Utc, nullable=False),
    Column("expires_at", Utc),
    Column("asked_at", Utc, index=True),
    Column("asked_of", Text),
    Column("held_until", Utc),
    Column("label", ForeignKey("labels.id")),  # the answer
    Column("withheld", Boolean, nullable=False, server_default=false()),  # its picture is in quarantine
    Column("cluster", BigInteger, index=True),  # that of its post
    Column("checked", Integer, index=True),  # the label that a second opinion, a tie-break or a check is about
    Column("judged", String(16)),  # its group in `review.judged_order`; null until the judge has answered
    Column("for_people", Boolean, nullable=False, server_default=false()),  # the judge has passed it over
    Index("ix_reviews_judged", "label", "kind", "judged", "priority", sqlite_where=_JUDGED, postgresql_where=_JUDGED),
    Index("ix_reviews_waiting", "label", "kind", "priority"),  # the migration gives PostgreSQL ix_reviews_open too
    Index("ix_reviews_policy", "policy", "kind", "label"),
)

skips = Table(
    "skips",
    metadata,
    Column("who", Text, primary_key=True),
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("until", Utc, nullable=False),
)

# Rows are never deleted, which `store.quarantines` relies on.
quarantines = Table(
    "quarantines",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("picture", String(64), nullable=False),
    Column("pdq", LargeBinary),
    Column("who", Text, nullable=False),
    Column("reason", Text),
    Column("created_at", Utc, nullable=False),
    Column("released_at", Utc),
    Column("released_by", Text),
    Column("signature", LargeBinary),
    Column("serial", Integer, index=True),  # it rises in the order in which people's quarantines got a signature
    Column("is_scanned", Boolean, nullable=False, server_default=true()),  # for the earlier copies of its picture
    Column("follows", Integer),  # for an altered copy, the quarantine that it matched. It covers only its own pixels
    Column("held", Boolean, nullable=False, server_default=false()),  # that match is uncertain, and awaits an admin
    Index("ix_quarantines_copies", "follows", "picture"),
)

# The held posts, whose platform waits for an event.
holds = Table(
    "holds",
    metadata,
    Column("verdict", ForeignKey("verdicts.id"), primary_key=True),
    Column("expires_at", Utc, nullable=False, index=True),
)

# The posts that stand removed. Their statuses say the same, but take too long to work out for a report.
removals = Table(
    "removals",
    metadata,
    Column("verdict", ForeignKey("verdicts.id"), primary_key=True),
    Column("decided_by", String(16), nullable=False),
    Column("policies", JSON, nullable=False),  # what decided under each policy that removes it
    Column("removed_at", Utc, nullable=False),
)

# Rows are never deleted. See `store.daily_counts`, and `store.counting` for the figures.
daily_counts = Table(
    "daily_counts",
    metadata,
    Column("day", Date, primary_key=True),
    Column("breakdown", String(8), primary_key=True),
    Column("name", String(40), primary_key=True),
    Column("figure", String(40), primary_key=True),
    Column("shard", Integer, primary_key=True, server_default="0"),  # a count is the sum of its shards
    Column("amount", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The webhook's events that have not been delivered.
events = Table(
    "events",
    metadata,
    Column("id", _BIG_ID, primary_key=True),
    Column("message_id", String(36), nullable=False, unique=True),
    Column("post", Text, nullable=False, index=True),  # its `ref`, or else its verdict's id
    Column("body", Text, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("created_at", Utc, nullable=False),
    Column("due_at", Utc, nullable=False, index=True),
    Column("label", Integer, index=True),  # the label that its body quotes
    Column("place", Integer, nullable=False, server_default="0"),  # how many events of the same cause came before it
    Index("ix_events_order", "place", "id"),
)

# The memes whose posts may be owed an event. A row names no meme by its key, as that may have been erased.
sweeps = Table(
    "sweeps",
    metadata,
    Column("id", _BIG_ID, primary_key=True),
    Column("sweep", String(32), nullable=False, index=True),  # shared by the rows of one cause
    Column("is_undo", Boolean, nullable=False),
    Column("lookup", String(64)),
    Column("words_lookup", String(64)),
    Column("picture", String(64)),
    Column("pdq", LargeBinary),
    Column("any_words", Boolean, nullable=False),
)

# The erasures that have begun and not ended.
erasures = Table(
    "erasures",
    metadata,
    Column("request", String(64), primary_key=True),  # a hash of what was asked for
    Column("plan", JSON, nullable=False),
)

# The digests whose files may not be where they belong. See `store.file_moves`.
file_moves = Table(
    "file_moves",
    metadata,
    Column("id", _BIG_ID, primary_key=True),
    Column("digest", String(64), nullable=False, index=True),  # of a picture or a text
)

# How often moves have finished, by the first digits of the digest. Rows are never deleted.
file_move_counts = Table(
    "file_move_counts",
    metadata,
    Column("prefix", String(8), primary_key=True),
    Column("moves", BigInteger, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("policy", String(40), nullable=False, server_default="hate"),
    Column("inputs", String(64)),
    Column("outcome", String(16)),
    Column("finished_at", Utc),
    Column("record", JSON, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),  # the starter is 0
    Column("policy", String(40), nullable=False, server_default="hate"),
    Column("sha256", String(64), nullable=False),
    Column("fingerprint", String(64), nullable=False),  # of its recipe and examples
    Column("card", JSON, nullable=False),
    Column("reason", Text),
    Column("pruned", Boolean, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("learnt_erased", Boolean, nullable=False, server_default=false()),  # it was trained on a forgotten meme
)

examples = Table(
    "examples",
    metadata,
    Column("version", ForeignKey("versions.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("violates", Boolean, nullable=False),
    Column("split", String(16), nullable=False),
    Column("source", String(16), nullable=False),
)

# Append-only. A policy's last row names its live version.
promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", ForeignKey("versions.number")),  # null for a policy's untrained model, which has no archive
    Column("policy", String(40), nullable=False, server_default="hate"),
    Column("rollback", Boolean, nullable=False),
    Column("created_at", Utc, nullable=False),
)

# The review budgets and thresholds that admins have set. A row with neither returns to the version's own threshold.
threshold_choices = Table(
    "threshold_choices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("policy", String(40), nullable=False),
    Column("review_threshold", Float),
    Column("reviews_per_day", Integer),
    Column("memes_per_day", Integer),
    Column("version", String(16), nullable=False),  # the one that was live
    Column("revision", Integer, nullable=False),
    Column("who", Text, nullable=False),
    Column("created_at", Utc, nullable=False),
    Column("undone_at", Utc),
)

keys = Table(
    "keys",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("sha256", String(64), nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("role", String(16), nullable=False),
    Column("per_minute", Integer, nullable=False),
    Column("created_at", Utc, nullable=False),
    Column("revoked_at", Utc),
)

# The token bucket of each key, which replicas share.
rate_limits = Table(
    "rate_limits",
    metadata,
    Column("key", ForeignKey("keys.id"), primary_key=True),
    Column("used", Float, nullable=False),  # requests that had not been refilled when they were counted
    Column("counted_at", Float, nullable=False),  # a Unix timestamp, by the database's clock
)

# The console's sign-ins.
sessions = Table(
    "sessions",
    metadata,
    Column("sha256", String(64), primary_key=True),
    Column("key", ForeignKey("keys.id"), nullable=False),
    Column("expires_at", Utc, nullable=False),
)

# Append-only.
audit_log = Table(
    "audit_log",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("action", String(32), nullable=False, index=True),
    Column("actor", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("created_at", Utc, nullable=False, index=True),
)
