"""The soak's check must be able to fail."""

from dataclasses import replace

import pytest

from benchmarks.soak.ledger import Entry, Fault, Stored, discrepancies

VERDICT = {"id": "v", "ref": "a", "score": 0.1, "decision": "allow", "warnings": []}
MEME = Entry("a", "meme", began=1, ended=2, outcome="ok", reply=VERDICT)
LABEL = Entry("b", "label", began=3, ended=4, hateful=True, outcome="ok", reply={"label_id": 7, "warnings": []})
STORED = Stored([("v", "a", 0.1)], [(7, "b", True)])
REFUSED = Entry("c", "meme", began=5, ended=6, outcome="not_ready")


def test_sound_books_balance_even_across_a_kill():
    assert discrepancies([MEME, LABEL], [], STORED) == []
    cut_off = STORED._replace(verdicts=[*STORED.verdicts, ("w", "c", 0.2)])
    assert discrepancies([MEME, LABEL, REFUSED], [Fault("kill the JVM", 5.5, 9)], cut_off) == []


@pytest.mark.parametrize(
    ("entries", "faults", "stored", "complaint"),
    [
        ([MEME, LABEL], [], STORED._replace(labels=[]), "label b: it was acknowledged"),
        ([MEME, LABEL], [], STORED._replace(labels=[(7, "b", False)]), "label b: it was acknowledged"),
        ([MEME, LABEL], [], STORED._replace(verdicts=[]), "meme a: it was acknowledged"),
        ([MEME], [], STORED, "never sent"),
        ([replace(MEME, store=False), LABEL], [Fault("kill the JVM", 0, 9)], STORED, "nobody was told"),
        ([replace(MEME, hateful=True), LABEL], [], STORED, "allow, against its label"),
        ([replace(MEME, expected="bad_picture"), LABEL], [], STORED, "ok, in the place of bad_picture"),
        ([replace(MEME, reply=VERDICT | {"ref": "z"}), LABEL], [], STORED, "the verdict of z"),
        ([replace(MEME, reply=VERDICT | {"warnings": ["not_stored"]}), LABEL], [], STORED, "nothing was wrong"),
        ([MEME, LABEL, REFUSED], [Fault("swap", 0, 9)], STORED, "not_ready, in the place of ok"),
        ([MEME, LABEL, REFUSED], [Fault("kill the JVM", 0, 4)], STORED, "not_ready, in the place of ok"),
        ([MEME, LABEL, Entry("c", "meme", began=5)], [Fault("kill the gateway", 0, 9)], STORED, "unanswered"),
        ([REFUSED], [Fault("kill the JVM", 0, 9)], Stored([], []), "none got its answer"),
    ],
)
def test_every_kind_of_loss_is_found(entries, faults, stored, complaint):
    assert complaint in "\n".join(discrepancies(entries, faults, stored))
