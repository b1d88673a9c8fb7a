import pytest

from memesift.home import Home
from memesift.operations.labels import give_label, undo_label
from memesift.operations.policies import policy_summaries
from memesift.schema.label import LabelRequest
from memesift.schema.policy import PolicyDefinition
from memesift.schema.settings import Settings
from tests.support.traffic import post


def summaries(home):
    return {each.name: each for each in policy_summaries(home)}


def test_precision_counts_the_last_answer_to_each_flag_of_that_policy_and_revision(either_store):
    home = Home(Settings.load())
    for name in ("scams", "self-harm"):
        home.policies.enable(name)
    flagged = [post(home, seed, others={"self-harm": "review", "scams": "allow"}) for seed in range(5)]
    missed = post(home, 5, others={"self-harm": "allow"})
    answers = [(flagged[0], False), (flagged[0], True), (flagged[1], False), (flagged[2], True), (missed, True)]
    for verdict, violates in [*answers, (flagged[3], False)]:
        receipt = give_label(home, LabelRequest(id=verdict, policy="self-harm", violates=violates))
    undo_label(home, receipt.label_id, "a")
    give_label(home, LabelRequest(id=flagged[4], policy="scams", violates=False))

    found = summaries(home)
    harm, scams = found["self-harm"], found["scams"]
    assert (harm.labels, harm.waiting, harm.flagged.some, harm.flagged.of) == (4, 2, 5, 6)
    assert (harm.precision.some, harm.precision.of) == (2, 3)
    assert harm.precision.interval == pytest.approx((0.094, 0.992), abs=0.001)
    assert (scams.labels, scams.precision, scams.flagged.some, scams.flagged.of) == (1, None, 0, 5)
    assert [name for name, each in found.items() if each.unmeasured] == ["gore", "scams", "sexual"]
    assert (found["gore"].flagged, found["hate"].labels) == (None, 0)

    home.policies.add(PolicyDefinition(name="self-harm", rule="Posts that ask for help."), "a")
    assert (summaries(home)["self-harm"].labels, summaries(home)["self-harm"].precision) == (4, None)
