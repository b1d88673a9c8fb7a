"""Compares the replies that callers got with the expected replies, and with what the store holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

OK, UNREACHABLE, UNANSWERED = "ok", "unreachable", "unanswered"
ACCEPTABLE_DURING = {
    "not_ready": {"kill the worker", "kill the JVM", "kill the gateway"},
    UNREACHABLE: {"kill the gateway"},
    "store_unavailable": {"lock the database"},
    "not_stored": {"lock the database"},
}
"""For each failure, the injected faults during which it is acceptable. None is acceptable during a swap."""


@dataclass
class Entry:
    """Records one meme or one label. It is created before the request is sent."""

    ref: str
    kind: str
    began: float
    expected: str = OK
    """`OK` or an error's code."""
    hateful: bool | None = None
    """For a label, what it says. For a meme, what an acknowledged label has said of it."""
    store: bool = True
    ended: float = 0
    outcome: str = UNANSWERED
    reply: dict = field(default_factory=dict)


class Fault(NamedTuple):
    name: str
    began: float
    ended: float


class Stored(NamedTuple):
    verdicts: Sequence[tuple[str, str, float]]
    """id, ref and score."""
    labels: Sequence[tuple[int, str, bool]]
    """id, reason and hateful. A label's reason is its entry's `ref`."""


def discrepancies(entries: Sequence[Entry], faults: Sequence[Fault], stored: Stored) -> list[str]:
    """Returns a sentence for each reply or stored row that is wrong."""
    rows = defaultdict(list)
    for row_id, ref, value in (*stored.verdicts, *stored.labels):
        rows[ref].append((row_id, value))
    found = [
        f"{entry.kind} {entry.ref}: {wrong}"
        for entry in entries
        for wrong in (*_reply_errors(entry, faults), *_store_errors(entry, rows.pop(entry.ref, []), faults))
    ]
    never = {entry.kind for entry in entries} - {entry.kind for entry in entries if entry.outcome == entry.expected}
    return [
        *found,
        *(f"{ref}: it is stored, and was never sent" for ref in rows),
        *(f"{kind}: none got its answer" for kind in sorted(never)),
    ]


def _reply_errors(entry: Entry, faults: Sequence[Fault]) -> Iterator[str]:
    if entry.outcome not in (entry.expected, "overloaded") and not _during(
        ACCEPTABLE_DURING.get(entry.outcome), entry, faults
    ):
        yield f"{entry.outcome}, in the place of {entry.expected}"
    if entry.outcome != OK or entry.kind == "label":
        return
    if entry.reply["ref"] != entry.ref:
        yield f"it got the verdict of {entry.reply['ref']}"
    if entry.hateful is not None and entry.reply["decision"] != ("block" if entry.hateful else "allow"):
        yield f"{entry.reply['decision']}, against its label"
    if "not_stored" in entry.reply["warnings"] and not _during(ACCEPTABLE_DURING["not_stored"], entry, faults):
        yield "not_stored, while nothing was wrong with the store"


def _store_errors(entry: Entry, rows: Sequence[tuple[object, object]], faults: Sequence[Fault]) -> Iterator[str]:
    is_label = entry.kind == "label"
    expected_rows = []
    if entry.outcome == OK and entry.store and "not_stored" not in entry.reply["warnings"]:
        expected_rows = [
            (entry.reply["label_id"], entry.hateful) if is_label else (entry.reply["id"], entry.reply["score"])
        ]
    if any(row not in rows for row in expected_rows):
        yield "it was acknowledged, and is not in the store"
    # A process may be killed after its commit and before its reply.
    killers = ACCEPTABLE_DURING[UNREACHABLE if is_label else "not_ready"]
    may_be_cut_off = entry.store and entry.expected == OK and _during(killers, entry, faults)
    if sum(row not in expected_rows for row in rows) > may_be_cut_off:
        yield "the store has a row for it that nobody was told of"


def _during(names: set[str] | None, entry: Entry, faults: Sequence[Fault]) -> bool:
    return any(
        each.name in (names or ()) and each.began <= entry.ended and entry.began <= each.ended for each in faults
    )
