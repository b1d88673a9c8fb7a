import asyncio
import threading

from memesift.serving.gateway import judging
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.gateway.store_metrics import StoreMetrics
from tests.support.judges import completion, says
from tests.support.service import wait_until
from tests.support.traffic import post
from tests.support.trust import earn_trust, hold, now


def test_the_work_outlasts_an_error_is_counted_and_ends_when_it_is_cancelled(judge_server, home, monkeypatch, caplog):
    def break_once(judge):
        monkeypatch.delattr(home.judging, "run_round")
        raise RuntimeError("It quotes a meme.")

    def value(name, **labels):
        return metrics.registry.get_sample_value(f"memesift_judge_{name}", labels)

    async def serve():
        task = asyncio.create_task(judging.run_judge(home, metrics))
        await asyncio.to_thread(wait_until, lambda: home.judging.status().failures)
        task.cancel()
        await StoreMetrics(home, metrics.registry).refresh()

    metrics, replies = Metrics(), iter([says(0.9), completion("Lorem ipsum")])
    judge_server.reply = lambda _: next(replies)
    monkeypatch.setattr(judging, "_RETRY_DELAY", 0)
    monkeypatch.setattr(home.judging, "run_round", break_once)
    for seed in (1, 2):
        post(home, seed, decision="review")
    asyncio.run(serve())
    assert [value("requests_total", outcome=each) for each in ("ok", "nonsense", "down")] == [1, 1, 0]
    assert [value(name) for name in ("budget", "budget_spent", "failures_in_a_row")] == [1000, 2, 1]
    assert "The judge's work is held up. RuntimeError" in caplog.messages
    wait_until(lambda: "judge" not in [each.name for each in threading.enumerate()])


def test_control_questions_are_counted_too(judge_server, home, monkeypatch):
    async def serve():
        task = asyncio.create_task(judging.run_judge(home, metrics))
        await asyncio.to_thread(wait_until, lambda: now(home, verdict) == ("allow", "judge"))
        task.cancel()

    judge_server.reply = lambda request: says(0.99 if "Every post" in str(request.body) else 0.01)
    monkeypatch.setattr("memesift.judge.settling.SAMPLED_SHARE", 0)
    earn_trust(home)
    home.judge_trust.start("hate")
    [verdict], metrics = hold(home, "sun"), Metrics()
    asyncio.run(serve())
    counted = metrics.registry.get_sample_value("memesift_judge_requests_total", {"outcome": "ok"})
    assert counted == len(judge_server.requests) == home.judging.status().spent == 2
    wait_until(lambda: "judge" not in [each.name for each in threading.enumerate()])
