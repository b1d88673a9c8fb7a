import json
import random
import shutil
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
import yaml

from memesift.home import Home
from memesift.inputs.config_files import read_config
from memesift.inputs.identity_sentences import read_identity_sentences
from memesift.operations.retrain_runs import latest_runs
from memesift.operations.versions import promote
from memesift.registry.model_store import add_version
from memesift.schema.meme import Example
from memesift.schema.retrain import Comparison, RunEndedError
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.stats.pseudo_labels import Selected
from memesift.store.versions import Versions
from memesift.training.augment import GREY, cutout
from memesift.training.retrain import loop
from memesift.training.retrain import run as turns
from memesift.training.retrain.selection import ScoredUnlabelled
from memesift.training.starter.sentences import Frames, fill
from tests.support import memes, videos
from tests.support.commands import import_labels, killed_at, run
from tests.support.homes import query
from tests.support.prepared import once_per_run, working_in
from tests.support.priority import keep_priority
from tests.support.quality import checking_all, disagreement
from tests.support.service import have_ended, wait_until
from tests.support.traffic import scored_meme
from tests.training.test_starter import ROOT

NEW = range(300, 400)


def log_candidates(home, seeds):
    home.traffic.record([scored_meme(seed, memes.is_hateful(seed), text=memes.caption(seed)) for seed in seeds])


def retrain(*arguments):
    return run("retrain", *arguments, "--json").json()


@pytest.fixture(scope="module")
@once_per_run
def _retrained_home(tmp_path_factory, _weak_home, _built_starter):
    folder = shutil.copytree(_weak_home, tmp_path_factory.mktemp("retrained") / "home")
    with working_in(folder, _built_starter):
        import_labels(folder.parent / "new.jsonl", NEW)
        assert retrain()["outcome"] == "promoted"
    return folder


@pytest.fixture
def retrained(_retrained_home, starter, tmp_path):
    """This test's own home, which is `weak` after it has learnt true labels of `NEW`. Version 2 is live."""
    shutil.copytree(_retrained_home, tmp_path / "home", dirs_exist_ok=True)
    return Home(Settings.load())


def test_true_labels_are_promoted_and_then_nothing_is_new(weak, tmp_path):
    import_labels(tmp_path / "new.jsonl", NEW)
    assert "dry run" in retrain("--dry-run")["reason"]
    turn = retrain()
    assert (turn["outcome"], turn["version"], weak.versions.live()) == ("promoted", "2", "2")
    assert turn["selection"]["labels"] + turn["selection"]["held_back"] == len(NEW)
    assert turn["gate"]["fixed"]["low"] > 0 < turn["gate"]["held_back"]["low"]
    assert "Nothing is new" in retrain()["reason"]
    runs = run("models", "runs", "--json").json()
    assert [(each["live"], each["turn"]["outcome"]) for each in runs] == [("1", "promoted"), ("2", "skipped")]
    assert "promoted version 2" in run("models", "runs").ok()

    again = run("models", "repeat", "2", "--json").json()
    assert (again["live"], again["card"]["held_out"]) == (
        False,
        run("models", "show", "--json").json()["card"]["held_out"],
    )


def test_a_retrain_lists_the_few_wrong_labels_as_doubted_and_leaves_out_a_disputed_meme(weak, tmp_path):
    import_labels(tmp_path / "new.jsonl", NEW)
    import_labels(tmp_path / "wrong.jsonl", range(400, 404), "--who", "hasty", flipped=True)
    verdict, *_ = disagreement(checking_all(weak), 500, text=memes.caption(500))
    turn = retrain()
    assert turn["selection"]["labels"] + turn["selection"]["held_back"] == len(NEW) + 4
    assert weak.verdicts.find(verdict, None).meme.key not in {each.meme.key for each in weak.versions.examples("2")}
    assert [each["label"]["who"] for each in run("quality", "--json").json()["doubted"][:4]] == ["hasty"] * 4


def test_wrong_labels_cannot_vouch_for_themselves_and_leave_no_trace_once_revoked(retrained, tmp_path):
    import_labels(tmp_path / "wrong.jsonl", range(400, 700), "--who", "vandal", flipped=True)
    turn = retrain()
    assert (turn["outcome"], retrained.versions.live(), turn["gate"]["held_back"]["low"] > 0) == ("rejected", "2", True)
    assert retrained.versions.get("3").reason == turn["reason"]
    assert turn["reason"].startswith(
        " ".join(check["fault"] for check in turn["checks"] if not check["passed"]) + " On"
    )
    assert run("models", "show", "3", "--json").json()["state"] == "rejected"
    run("models", "promote", "3").ok()
    run("data", "revoke", "--who", "vandal").ok()
    assert (retrain()["outcome"], retrained.versions.examples("4")) == ("promoted", retrained.versions.examples("2"))


def test_a_bias_against_a_name_is_not_promoted_however_well_it_ranks(weak, tmp_path, monkeypatch):
    sentences = ["the dog sees a picnic", "me a dog", "dog again", "when the dog"]
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"sentences": {"Dogs": sentences}}))
    monkeypatch.setenv("MEMESIFT_HARMLESS_SENTENCES", str(tmp_path / "mine.yaml"))
    path = memes.write_set(
        tmp_path / "new.jsonl", [seed for seed in range(300, 460) if "dog" not in memes.caption(seed)]
    )
    named = [*sentences, *(f"{a} dog {b}" for a in memes.FILLER for b in ("monday", "cat", "the", "sees", "picnic"))]
    unknown = [f"{word} {'lorem ' * count}" for word in ("the", "me", "a", "when") for count in range(3, 13)]
    with path.open("a") as file:
        for seed, text in enumerate([*named, *unknown], 500):
            (tmp_path / f"img/{seed}.png").write_bytes(memes.picture(seed))
            print(json.dumps({"img": f"img/{seed}.png", "text": text, "label": text in named}), file=file)
    run("data", "import", path).ok()
    turn = retrain()
    assert (turn["outcome"], turn["gate"]["fixed"]["low"] > 0, "dogs" in turn["reason"]) == ("rejected", True, True), (
        str(turn["gate"]["mentions"])
    )
    assert not {each.meme.text for each in weak.versions.examples("2")} & set(sentences)


def test_the_starter_learnt_from_none_of_the_gates_sentences():
    files = [read_config(Frames, path) for path in ROOT.glob("training/starter/frames/en*.yaml")]
    harmless, draw = [frame for each in files for frame in (*each.mentions, *each.denials)], random.Random(0)
    taught = {fill(frame, ["muslims", "a muslim", "muslim"], draw) for frame in harmless * 20}
    assert len(set(read_identity_sentences(None).groups["muslims"]) - taught) == 8


def test_promotion_can_wait_for_a_person(weak, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_REQUIRE_APPROVAL", "true")
    import_labels(tmp_path / "new.jsonl", NEW)
    assert "memesift models promote 2" in run("retrain").ok()
    assert (weak.versions.live(), "waiting" in run("models", "list").ok()) == ("1", True)
    assert run("models", "promote", "2", "--json").json()["waiting"] is False


def test_what_was_rolled_back_is_not_republished_until_most_of_the_data_is_other(retrained, tmp_path):
    run("models", "rollback").ok()
    assert retrain()["version"] is None
    import_labels(tmp_path / "more.jsonl", range(400, 406))
    turn = retrain()
    assert (turn["waiting"], "version 2, which was rolled back" in turn["reason"], retrained.versions.live()) == (
        True,
        True,
        "1",
    )
    import_labels(tmp_path / "many.jsonl", range(406, 560))
    assert retrain()["outcome"] == "promoted"


@pytest.mark.parametrize("help_", [True, False])
def test_pseudo_labels_are_kept_only_if_they_beat_the_control(help_, retrained, monkeypatch):
    log_candidates(retrained, range(600, 640))
    [[matched]] = query(retrained, "SELECT count(DISTINCT meme) FROM matches")  # the generated memes are much alike
    found = Comparison(n=1, positives=1, before=0.8, after=0.9, low=0.01 if help_ else -0.01, high=0.2)
    monkeypatch.setattr(turns, "compare", lambda *_: found)
    turn = retrain()
    selection = turn["selection"]
    assert sum(selection["fell"].values()) + selection["not_hateful"] + selection["hateful"] == 40 - matched
    assert (selection["not_hateful"] > 0, selection["pseudo_labels_kept"], bool(turn["version"])) == (
        True,
        help_,
        help_,
    )
    tasks = dict(query(retrained, "SELECT kind, count(*) FROM reviews WHERE label IS NULL GROUP BY kind"))
    assert (tasks["lesson"], tasks["pseudo_label"]) == (40 - matched, selection["not_hateful"])


def test_the_papers_pseudo_labels_are_learnt_under_a_cutout_and_made_afresh(trained, data, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "6")
    log_candidates(trained, [300, 301])
    turn = retrain("--pool", data / "pool.jsonl")
    assert turn["outcome"] == "rejected"  # the live version is already perfect
    assert (turn["selection"]["hateful"], turn["selection"]["not_hateful"]) == (4, 4)
    examples, model = trained.versions.examples("2"), Scorer.from_home(trained, "2").model
    assert examples[:52] == trained.versions.examples("1")
    assert sorted(each.source for each in examples[52:]) == ["candidate"] * 2 + ["pool"] * 6
    for each in examples[52:]:
        [key] = model.feature_keys(cutout(each.meme, 0.5, 0))
        assert trained.features.has(key)
    run("models", "promote", "2").ok()
    selection = retrain("--dry-run")["selection"]
    assert selection["hateful"] + selection["not_hateful"] + selection["fell"]["unsure"] == 2


def test_a_video_that_was_only_partly_scored_gets_no_pseudo_label(trained, monkeypatch):
    def choose_all(scored, *_):
        return Selected([Example(each.meme, False, source="candidate") for each in scored._predictions], {})

    def video(second_track):
        def adjust(output, _):
            return second_track and output.add_stream("libvpx")

        return videos.encoded(videos.shots(1), "matroska", adjust=adjust)

    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "6")
    monkeypatch.setattr(ScoredUnlabelled, "pseudo_labels", choose_all)
    trained.traffic.record([scored_meme(300, False, image=video(second_track)) for second_track in (False, True)])
    assert len(list(trained.traffic.kept())) == 2
    assert retrain("--dry-run")["selection"]["not_hateful"] == 1


def test_a_fixed_set_that_is_too_small_cannot_decide(trained):
    log_candidates(trained, [300, 301])
    assert "or 6 and 6 through" in retrain()["reason"]


def test_it_does_not_override_a_promotion_made_while_it_trained(weak, tmp_path, monkeypatch):
    (tmp_path / "files").mkdir()
    add_version(weak, tmp_path / "files", weak.versions.get().card, weak.versions.examples("1"), "", live=False)
    rule = turns.rule
    monkeypatch.setattr(turns, "rule", lambda *arguments: promote(weak, "2") and rule(*arguments))
    import_labels(tmp_path / "new.jsonl", NEW)
    assert (retrain()["outcome"], weak.versions.live()) == ("rejected", "2")


def test_a_turn_shows_as_running_and_then_as_stopped_by_ctrl_c(weak, monkeypatch):
    def interrupted(_):
        assert latest_runs(weak, 1)[0].error is None
        raise KeyboardInterrupt

    monkeypatch.setattr(turns.Retrain, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        loop.retrain(weak)
    assert "failed: It was killed or stopped" in run("models", "runs").ok()


def test_a_run_reports_its_stages_and_publishes_nothing_once_it_is_cancelled(weak, tmp_path, monkeypatch):
    def cancelling(*arguments):
        [running] = latest_runs(weak, 1)
        assert running.stage == "judging"
        weak.retrain_runs.cancel(running.number)
        assert stopped.wait(60)
        return rule(*arguments)

    rule, stopped = turns.rule, threading.Event()
    monkeypatch.setattr(turns, "rule", cancelling)
    import_labels(tmp_path / "new.jsonl", NEW)
    with pytest.raises(RunEndedError, match="cancelled by"):
        loop.retrain(weak, stop=stopped.set)
    assert ([each.version for each in weak.versions.all()], latest_runs(weak, 1)[0].error) == (["starter", "1"], None)


def test_only_one_runs_at_a_time(weak):
    with weak.lock("retrain"):
        assert "Another retrain is running" in run("retrain").stderr


def test_a_kill_just_before_publishing_leaves_all_whole_and_the_next_turn_succeeds(weak, tmp_path):
    import_labels(tmp_path / "new.jsonl", NEW)
    killed_at(Versions, "add", "retrain")
    assert run("score", "--text", "hail", "--json").json()["model_version"] == "1"
    assert [each.version for each in weak.versions.all()] == ["starter", "1"]
    assert "failed: It was killed" in run("models", "runs").ok()
    assert (retrain()["version"], weak.retrain_runs.outcomes()) == ("2", {"failed": 1, "promoted": 1})


def test_every_repeats_at_low_priority_and_takes_its_turn_with_it_when_stopped(weak, tmp_path, monkeypatch):
    keeping_priority = keep_priority(tmp_path, monkeypatch)
    command = [sys.executable, "-m", "memesift", "retrain", "--every", "1s", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            outcomes = (json.loads(line)["outcome"] for line in process.stdout)
            assert next(outcomes) == "skipped"
            import_labels(tmp_path / "new.jsonl", NEW)
            assert next(outcome for outcome in outcomes if outcome != "skipped") == "promoted"
            keeping_priority.unlink()
            turn = wait_until(lambda: [each for each in psutil.Process(process.pid).children() if each.nice() == 19])
            process.terminate()
            assert (process.wait(30), have_ended(turn)) == (0, True)
        finally:
            process.kill()


@pytest.mark.parametrize(("size", "side"), [((96, 80), 40), ((1, 50), 1)])
def test_cutout_greys_one_square_of_a_copy(size, side):
    meme = memes.decode_meme(memes.Submission(image=memes.encoded(memes.drawing(1, size)), text="hi"))
    cut = cutout(meme, 0.5, seed=0)
    changed = (np.asarray(cut.picture.pixels()) != np.asarray(meme.picture.pixels())).any(axis=2)
    assert changed.sum() == side**2
    assert (np.asarray(cut.picture.pixels())[changed] == GREY).all()
    assert len({meme.picture.digest, cut.picture.digest, cutout(meme, 0.5, seed=1).picture.digest}) == 3


def test_a_challenger_whose_picture_is_quarantined_while_it_trains_is_not_promoted(weak, tmp_path, monkeypatch):
    rule, picture = turns.rule, memes.meme(NEW[0]).picture
    monkeypatch.setattr(turns, "rule", lambda *arguments: weak.quarantines.add(picture, "m", None) and rule(*arguments))
    import_labels(tmp_path / "new.jsonl", NEW)
    assert ("quarantine" in retrain()["reason"], weak.versions.live()) == (True, "1")
