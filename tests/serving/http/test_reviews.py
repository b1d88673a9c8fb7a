import time
from threading import Event

import httpx
import pytest

from tests.support.gateway import gateway
from tests.support.service import wait_until
from tests.support.traffic import post


def test_a_task_that_is_assigned_after_its_caller_has_gone_returns_to_the_queue(tmp_path, monkeypatch):
    def ask_late(*arguments):
        has_gone.wait(30)
        time.sleep(0.1)  # for the server to see that the connection is closed
        assigned.append(ask(*arguments))
        return assigned[-1]

    with gateway(tmp_path / "home") as running:
        queue, has_gone, assigned = running.home.review_queue, Event(), []
        ask = queue.ask
        monkeypatch.setattr(queue, "ask", ask_late)
        post(running.home, 1, decision="review")
        with pytest.raises(httpx.ReadTimeout):
            running.http.post("/v1/reviews/next", json={"who": "ana"}, timeout=httpx.Timeout(30, read=0.5))
        has_gone.set()
        [question] = wait_until(lambda: assigned, 30)
        assert wait_until(lambda: ask("ben"), 30).review == question.review
