"""Two real services on one PostgreSQL and one bucket."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from memesift.home import Home
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.homes import query
from tests.support.service import as_json, serving, wait_until

MOST, CALLERS = 1000, 4


class Load:
    """Has a meme scored by one replica and labelled on the next, as a balancer would, and keeps what it is told."""

    def __init__(self, replicas):
        self.replicas, self.stop = replicas, threading.Event()
        self.verdicts, self.labels, self.failures = [], {}, []
        self.seeds, self.pause = iter(range(1000, 1000 + MOST)), 1

    def run(self):
        turns = itertools.count()
        for seed in self.seeds:
            if self.stop.wait(self.pause):
                return
            if not (verdict := self._post(next(turns), "/v1/classify", as_json(seed))):
                continue
            self.verdicts.append(verdict)
            said = {"id": verdict["id"], "hateful": memes.is_hateful(seed), "image": as_json(seed)["image"]}
            if given := self._post(next(turns), "/v1/labels", said):
                self.labels[given["label_id"]] = verdict["id"]
            next(turns)

    def goes_on(self, labels=2):
        before = len(self.labels)
        wait_until(lambda: len(self.labels) >= before + labels)

    def _post(self, turn, path, body):
        replica = self.replicas[turn % len(self.replicas)]
        with suppress(httpx.TransportError):
            if (response := replica.http.post(path, json=body)).is_success:
                return response.json()
        self.failures.append(replica)
        return None


@pytest.mark.usefixtures("shared")
@pytest.mark.timeout(600)
def test_two_replicas_lose_no_label_through_a_retrain_a_swap_and_a_kill(weak, tmp_path, monkeypatch):
    def start(name):
        monkeypatch.setenv("MEMESIFT_HOME", str(tmp_path / name))  # each has a folder of its own, and it is empty
        return held.enter_context(serving(tmp_path / f"{name}.log"))

    import_labels(tmp_path / "labels.jsonl", range(400, 500))
    with ExitStack() as held:
        first, second = start("first"), start("second")
        first.wait_for_version("1")
        second.wait_for_version("1")
        load = Load([first, second])
        callers = held.enter_context(ThreadPoolExecutor(CALLERS))
        loading = [callers.submit(load.run)]
        held.callback(load.stop.set)
        load.goes_on()

        turn = run("--home", tmp_path / "retrainer", "retrain", "--json").json()
        assert (turn["outcome"], turn["version"]) == ("promoted", "2")
        first.wait_for_version("2")
        second.wait_for_version("2")
        load.goes_on()
        assert load.failures == []
        again = [replica.classify(1000).json() for replica in (first, second)]
        assert [(each["model_version"], each["source"]) for each in again] == [("2", "review")] * 2

        load.pause = 0  # so that the kill meets requests under way
        loading += [callers.submit(load.run) for _ in range(CALLERS - 1)]
        load.goes_on(labels=2 * CALLERS)
        second.process.kill()
        wait_until(lambda: load.failures)
        load.replicas[1] = first
        load.goes_on()
        load.stop.set()
        for each in loading:
            each.result()

    assert set(load.failures) == {second}
    home = Home(Settings.load())
    assert load.labels.items() <= set(query(home, "SELECT id, verdict FROM labels"))
    assert {(each["id"],) for each in load.verdicts} <= set(query(home, "SELECT id FROM verdicts"))
    assert home.labels.examples()[1] == 0  # none lacks its picture
