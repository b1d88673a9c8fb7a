import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.judge import rounds
from memesift.judge.protocol import JudgeDownError, JudgeNonsenseError, JudgeRateLimitedError, JudgeSlowError
from memesift.operations.quarantine import quarantine
from memesift.operations.upkeep import Upkeep
from memesift.schema.policy import PolicyDefinition
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.store import judgements
from memesift.store.policies import get_policy
from tests.support.commands import run
from tests.support.copies import OTHER_WORDS, bordered, original, send
from tests.support.homes import let_days_pass, query, rows, traces
from tests.support.judges import ScriptedJudge
from tests.support.service import wait_until
from tests.support.traffic import post, recompressed, request

pytestmark = pytest.mark.usefixtures("either_store")
embedded = pytest.mark.embedded
REASON = "It is about the weather."


@pytest.fixture(autouse=True)
def _at_noon(monkeypatch):
    """The allowance depends on the time of day."""
    allowance, noon = rounds.allowance, datetime(2026, 1, 1, 12, tzinfo=UTC)
    monkeypatch.setattr(rounds, "allowance", lambda per_day, _, **more: allowance(per_day, noon, **more))


def flag(home, seed, **more):
    return post(home, seed, decision="review", text=f"meme {seed}", **more)


def finish(home, judge):
    """Returns the number in the text of each meme that was asked about."""
    asked = iter(lambda: home.judging.run_round(judge), [])
    return [int(each.case.meme.text.split()[-1]) for some in asked for each in some]


def failing(error):
    def decide(meme):
        raise error

    return ScriptedJudge(decide)


def end_the_waits(home):
    past = "'2001-01-01 00:00:00.000000'"
    query(home, f"UPDATE judgements SET due_at = {past} WHERE due_at IS NOT NULL")
    query(home, f"UPDATE judge_status SET paused_until = {past}")


def judgement_of(home, verdict, model="fake", policy="hate"):
    with home.engine.connect() as connection:
        meme = home.verdicts.find(verdict, None).meme
        return judgements.about(connection, model, get_policy(connection, policy), [meme])[0]


def test_a_flagged_post_is_judged_once_through_the_server(judge_server, home):
    verdict = post(home, 1, decision="review", text="Hail on Monday")
    assert judge_server.requests == []
    assert len(home.judging.run_round(home.judge)) == 1
    assert home.judging.run_round(home.judge) == []
    [request], stored = judge_server.requests, judgement_of(home, verdict)
    assert request.picture.format == "JPEG"
    assert "hail on monday" in request.words["text"].lower()
    assert (stored.probability, stored.from_logprobs) == (pytest.approx(0.9), True)
    assert (stored.reason, stored.purpose) == (REASON, "flagged")


def test_the_most_useful_memes_come_first_and_an_appeal_is_left_to_people(home, monkeypatch):
    home.policies.enable("self-harm")
    post(home, 1, text="kept 1", pseudo_label=False)
    request(home, post(home, 2, text="appealed 2", decision="block"), kind="appeal")
    query(home, "UPDATE memes SET kept_for = 'report' WHERE text = 'appealed 2'")  # so only its appeal could send it
    for seed, score in ((3, 0.6), (4, 0.9)):
        flag(home, seed, score=score)
    request(home, post(home, 5, text="reported 5", decision="block"))
    lesson = home.verdicts.find(post(home, 6, text="lesson 6", pseudo_label=False), None).meme
    home.reviews.propose("lesson", [lesson])
    post(home, 7, text="urgent 7", score=0.1, others={"self-harm": "review"})
    with monkeypatch.context() as patch:
        patch.setattr("memesift.review.quotas.audit_chance", lambda *_, **__: 1)
        post(home, 8, text="audited 8")
    judge = ScriptedJudge()
    asked = [each.case for some in iter(lambda: home.judging.run_round(judge, 1), []) for each in some]
    order = [(int(each.meme.text[-1]), each.purpose) for each in asked]
    assert order[:6] == [(7, "flagged"), (5, "report"), (6, "lesson"), (4, "flagged"), (3, "flagged"), (8, "audit")]
    assert {purpose for _, purpose in order[6:]} == {"kept"}
    assert sorted((each.meme.text, each.policy.name) for each in asked) == sorted(
        (text, policy)
        for text in ("kept 1", "meme 3", "meme 4", "reported 5", "lesson 6", "urgent 7", "audited 8")
        for policy in ("hate", "self-harm")
    )


def test_copies_share_one_answer_but_other_words_models_and_rules_do_not(home):
    first = flag(home, 1)
    request(home, copy := post(home, 1, text="meme 1", image=recompressed(1)), image=recompressed(1))
    post(home, 1, decision="review", text="other words 2")
    assert sorted(finish(home, ScriptedJudge())) == [1, 2]
    assert judgement_of(home, copy).probability == judgement_of(home, first).probability == 0.9
    assert sorted(query(home, "SELECT is_copy FROM judgements WHERE state = 'answered'")) == [(0,), (0,), (1,)]

    assert judgement_of(home, first, model="larger") is None
    assert len(finish(home, ScriptedJudge(model="larger"))) == 2
    home.policies.add(PolicyDefinition(name="hate", rule="Posts about bad weather."), "ann")
    assert judgement_of(home, first) is None
    assert len(finish(home, ScriptedJudge())) == 2


@embedded
def test_a_meme_whose_picture_is_lost_does_not_keep_its_copy_from_the_judge(home):
    lost = home.verdicts.find(flag(home, 1), None).meme
    request(home, post(home, 1, text="meme 1", image=recompressed(1)), image=recompressed(1))
    home.pictures.erase(lost.picture.digest)
    [asked] = home.judging.run_round(ScriptedJudge())
    assert asked.case.purpose == "report"


def test_replicas_share_the_work_and_a_budget_that_only_a_new_day_restores(monkeypatch):
    monkeypatch.setenv("MEMESIFT_JUDGE_PER_DAY", "6")
    replicas, judge = [Home(Settings.load()) for _ in range(2)], ScriptedJudge()
    verdicts = [flag(replicas[0], seed, score=1 - seed / 100) for seed in range(8)]
    with ThreadPoolExecutor() as pool:
        assert sorted(seed for some in pool.map(finish, replicas, [judge] * 2) for seed in some) == [*range(6)]
    run("data", "forget", verdicts[0]).ok()
    restarted = Home(Settings.load())
    assert finish(restarted, judge) == []
    let_days_pass(restarted, 1)
    assert finish(restarted, judge) == [6, 7]


@embedded
def test_kept_memes_leave_a_reserve_for_flagged_posts(home):
    home = Home(Settings.load(judge_per_day=8))
    for seed in range(5):
        post(home, seed, text=f"kept {seed}", pseudo_label=False)
    assert finish(home, ScriptedJudge()) == [4, 3, 2]
    flag(home, 9)
    assert finish(home, ScriptedJudge()) == [9]


def test_a_claim_lasts_while_its_process_lives_and_holds_no_lock(home, monkeypatch):
    def slow(meme):
        [claimed] = query(home, "SELECT due_at FROM judgements")
        wait_until(lambda: query(home, "SELECT due_at FROM judgements") != [claimed], 30)  # a renewal writes
        return 0.9

    flag(home, 1)
    with pytest.raises(SystemExit):
        home.judging.run_round(failing(SystemExit()))
    assert finish(home, ScriptedJudge()) == []
    end_the_waits(home)
    monkeypatch.setattr(rounds, "LEASE", timedelta(seconds=0.1))
    assert finish(home, ScriptedJudge(slow)) == [1]
    wait_until(lambda: "judge-lease" not in [each.name for each in threading.enumerate()], 30)


@embedded
@pytest.mark.parametrize(
    ("error", "spent"),
    [(JudgeDownError("Down."), 0), (JudgeRateLimitedError("Wait."), 0), (JudgeSlowError("Slow."), 5)],
)
def test_an_outage_pauses_every_replica_and_loses_no_meme(home, error, spent):
    error.retry_after = 600
    flag(home, 1, score=0.9)
    flag(home, 2)
    before = rows(home)
    for failures in range(1, 6):
        end_the_waits(home)
        assert finish(home, failing(error)) == [1]
        assert home.judging.status().failures == failures
    assert finish(Home(Settings.load()), ScriptedJudge()) == []
    assert (home.judging.status().spent, home.judging.status().problem) == (spent, str(error))
    assert {name for name, its in rows(home).items() if its != before[name]} == {"judgements", "judge_status"}
    end_the_waits(home)
    assert finish(home, ScriptedJudge()) == [1, 2]
    assert home.judging.status().failures == 0


@embedded
@pytest.mark.parametrize("error", [JudgeNonsenseError("Nonsense."), JudgeDownError("It crashed.")])
def test_a_meme_that_always_fails_is_given_up_and_holds_up_no_other(home, error):
    poison, judge = flag(home, 1, score=0.9), ScriptedJudge(lambda meme: 0.9 if meme.text != "meme 1" else fail(meme))
    fail, asked = failing(error).decide, []
    for seed in range(2, 7):
        flag(home, seed)
        end_the_waits(home)
        asked += finish(home, judge)
        query(home, "UPDATE judge_status SET paused_until = NULL")
        asked += finish(home, judge)
    assert asked == [1, 2, 1, 3, 1, 4, 5, 6]
    assert judgement_of(home, poison) is None


@embedded
def test_it_never_sees_a_quarantined_picture_or_its_altered_copy_even_if_it_was_chosen_before(home):
    def quarantine_the_next(meme):
        home.quarantines.add(decode_picture(original()), "ann", None)
        return 0.9

    flag(home, 9, score=1)
    for image in (original(), bordered()):
        send(home, image, OTHER_WORDS, decision="review")
    home.judging.run_round(judge := ScriptedJudge(quarantine_the_next))
    end_the_waits(home)
    home.judging.run_round(judge)
    assert ([meme.text for meme in judge.asked], home.judging.status().spent) == (["meme 9"], 1)


@embedded
def test_it_never_sees_a_picture_of_a_hash_list(home, tmp_path):
    (hashes := tmp_path / "hashes.txt").write_text(decode_picture(original()).pdq_variants[:32].hex())
    run("lists", "import", hashes, "--name", "shared", "--action", "review").ok()
    assert send(home, original()).decision == "review"
    assert finish(home, ScriptedJudge()) == []


@embedded
def test_it_never_sees_a_picture_that_a_list_matches_after_it_was_chosen(home, tmp_path):
    def list_the_next(meme):
        run("lists", "import", hashes, "--name", "shared", "--action", "review").ok()
        send(home, original(), OTHER_WORDS)
        return 0.9

    (hashes := tmp_path / "hashes.txt").write_text(decode_picture(original()).pdq_variants[:32].hex())
    flag(home, 9, score=1)
    send(home, original(), OTHER_WORDS, decision="review")
    home.judging.run_round(judge := ScriptedJudge(list_the_next))
    assert [meme.text for meme in judge.asked] == ["meme 9"]


@pytest.mark.parametrize("is_during", [True, False])
def test_quarantine_and_forget_erase_a_reason_even_if_it_is_on_its_way(home, is_during):
    def erase(meme):
        if meme.text == "meme 1":
            quarantine(home, QuarantineRequest(id=hidden))
        else:
            run("data", "forget", forgotten).ok()
        return 0.9

    hidden, forgotten = flag(home, 1), flag(home, 2)
    judge = ScriptedJudge(erase) if is_during else ScriptedJudge()
    assert len(finish(home, judge)) == 2
    for meme in [] if is_during else judge.asked:
        erase(meme)
    assert query(home, "SELECT probability, reason FROM judgements") == [(0.9, "")]
    assert traces(home, REASON) == []


@embedded
def test_a_reason_goes_with_its_picture_and_the_rest_with_its_post(home):
    flag(home, 1)
    finish(home, ScriptedJudge())
    for days, left in ((1, [(REASON,)]), (7, [("",)]), (30, [])):
        let_days_pass(home, days)
        Upkeep(home).run()
        assert query(home, "SELECT reason FROM judgements") == left
