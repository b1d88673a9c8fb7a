"""Hash lists decide posts of the pictures that they have."""

from contextlib import closing

import pytest

from memesift.home import Home
from memesift.inputs.hash_lists import read_hash_list
from memesift.inputs.pictures import decode_picture
from memesift.operations.reviews import history
from memesift.schema.label import PostSelector
from memesift.schema.policy import PolicyDefinition
from tests.support.altered_copies import library_pdq
from tests.support.commands import run
from tests.support.copies import OTHER_WORDS, bordered, heard, looked_up, mirrored, original, send
from tests.support.homes import query
from tests.support.traffic import asked, label, request

pytestmark = pytest.mark.usefixtures("either_store")


def hash_of(seed):
    return decode_picture(original(seed)).pdq_variants[:32].hex()


@pytest.fixture
def import_list(tmp_path):
    def command(seeds, *flags, name="shared"):
        (file := tmp_path / "hashes.txt").write_text("".join(f"{hash_of(seed)}\n" for seed in seeds))
        return run("lists", "import", file, "--name", name, *flags, "--json")

    return command


def test_a_listed_picture_is_blocked_on_every_replica_until_its_list_is_removed(home, import_list):
    send(home, original(), "earlier", ref="earlier")
    assert import_list([1, 2]).json()["size"] == 2
    verdicts = [send(home, image, ref=str(at)) for at, image in enumerate([original(), mirrored(), bordered()])]
    assert {(each.decision, each.decided_by, each.source, each.hateful) for each in verdicts} == {
        ("block", "list", "model", True)
    }
    assert (send(home, original(3)).decision, heard(home)) == ("allow", [])
    assert history(home, PostSelector(ref="0")).hash_list == "shared"
    assert request(home, verdicts[1].id, kind="appeal").status == "queued"
    assert "shared: 2 hashes, block under hate within 31 bits" in run("lists", "list").ok()

    run("lists", "remove", "shared").ok()
    assert heard(home) == [(ref, "undone", "allow") for ref in "012"]
    assert (send(home, original()).decision, run("lists", "list", "--json").json()) == ("allow", [])
    assert [each.action for each in home.audit_log.entries()] == ["list.imported", "list.removed"]


def test_a_persons_label_overrides_a_list_for_that_meme_only(home, import_list):
    import_list([1]).ok()
    label(home, send(home, original(), ref="a").id, False)
    assert heard(home) == [("a", "labelled", "allow")]
    assert (send(home, original()).decided_by, send(home, original(), OTHER_WORDS).decided_by) == ("label", "list")


def test_importing_a_name_again_frees_what_it_drops_and_applies_its_new_action(home, import_list):
    home.policies.enable("gore")
    import_list([1, 2], "--policy", "gore", "--action", "review").ok()
    verdicts = [send(home, original(seed), ref=str(seed), others={"gore": "allow"}) for seed in (1, 2)]
    assert {(each.decision, each.policies["gore"].decided_by, each.hateful) for each in verdicts} == {
        ("review", "list", False)
    }
    assert [each.hash_list for each in asked(home, policies=["gore"])] == ["shared"] * 2
    import_list([2, 3], "--policy", "gore").ok()
    assert heard(home) == [("1", "undone", "allow"), ("2", "listed", "block")]
    assert query(home, "SELECT id FROM reviews") == []
    with closing(Home(home.settings)) as replica:
        for each in (home, replica):
            found = [looked_up(each, original(seed), others={"gore": "allow"}).verdict for seed in (1, 3)]
            assert [verdict.decision for verdict in found] == ["allow", "block"]


def test_a_list_never_blocks_under_a_policy_that_escalates(home, import_list):
    home.policies.enable("self-harm")
    assert import_list([1], "--policy", "self-harm").json()["action"] == "review"
    assert send(home, original(), others={"self-harm": "review"}).decision == "review"
    assert [each.hash_list for each in asked(home, policies=["self-harm"])] == ["shared"]

    import_list([2], name="second").ok()
    assert send(home, original(2), ref="before").decision == "block"
    home.policies.add(PolicyDefinition(name="hate", rule="No hate.", action="escalate"), "ann")
    assert (heard(home), send(home, bordered(2)).decision) == ([("before", "held", "review")], "review")


def test_a_post_that_was_looked_up_before_its_list_was_removed_is_freed(home, import_list):
    import_list([1]).ok()
    late = looked_up(home, original(), ref="late")
    run("lists", "remove", "--name", "shared").ok()
    home.traffic.record([late])
    assert (late.verdict.decision, heard(home)) == ("block", [("late", "undone", "allow")])


@pytest.mark.embedded
def test_a_mistake_is_named_and_changes_nothing(home, import_list, tmp_path):
    import_list([1]).ok()
    (bad := tmp_path / "bad.txt").write_text(f"{hash_of(2)}\nnonsense\n")
    assert "line 2" in run("lists", "import", bad, "--name", "shared").stderr
    assert "0 to 63 bits" in import_list([2], "--distance", "64").stderr
    assert "no policy 'hat'" in import_list([2], "--policy", "hat").stderr
    assert "A list's name" in import_list([2], name="=1+1").stderr
    assert "no hash list 'other'" in run("lists", "remove", "other").stderr
    assert run("lists", "export", "shared").ok() == f"{hash_of(1)}\n"


@pytest.mark.embedded
def test_the_pictures_that_people_found_violating_are_exported_for_others_to_import(home, tmp_path):
    for seed, violates in ((1, True), (2, False)):
        label(home, send(home, original(seed)).id, violates, image=original(seed))
    assert run("lists", "export", "--output", file := tmp_path / "ours.csv", "--json").json()["size"] == 1
    assert file.read_text().startswith("signal_type,")
    assert read_hash_list(file).hashes == library_pdq(decode_picture(original()).pixels())


@pytest.mark.embedded
def test_a_post_that_is_held_by_a_policy_which_was_enabled_after_it_was_scored_is_not_left_waiting(home, import_list):
    import_list([1], "--policy", "gore", "--action", "review").ok()
    late = looked_up(home, original(), ref="late")
    home.policies.enable("gore")
    home.traffic.record([late])
    assert heard(home) == [("late", "held", "review"), ("late", "expired", None)]
