import asyncio
import json
from datetime import timedelta

import pytest

from memesift.home import Home
from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings
from memesift.serving.gateway import webhook
from tests.support.homes import query
from tests.support.receiver import SECRET, receiving
from tests.support.traffic import label, post, scored_meme


def deliver(url, until):
    """Runs a courier, as a gateway that has just started would, until the condition holds."""

    async def run():
        sender = asyncio.create_task(webhook.WebhookSender(Home(Settings.load()).events, url, SECRET).run())
        async with asyncio.timeout(60):
            while not until():
                await asyncio.sleep(0.02)
        sender.cancel()

    asyncio.run(run())


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_an_event_is_sent_from_the_store_under_one_id_until_it_is_taken(home, monkeypatch):
    monkeypatch.setattr(webhook, "retry_delay", lambda _: timedelta(0))
    label(home, post(home, 1, decision="review", ref="pöst 😀"), True)
    with receiving() as gone:
        pass
    deliver(gone.url, lambda: query(home, "SELECT id FROM events WHERE failures > 0"))
    with receiving(500, 307) as platform:
        deliver(platform.url, lambda: not home.events.backlog().size)
    assert platform.attempts == [platform.attempts[0]] * 3
    assert platform.attempts[0]["data"]["ref"] == "pöst 😀"


def test_the_slow_replies_to_one_memes_events_hold_up_no_other(home, monkeypatch):
    started = []

    async def send(_, client, event):
        started.append(json.loads(event.body)["data"]["ref"])
        if len(started) == webhook._MAX_BULK_IN_FLIGHT:
            label(home, post(home, 2, decision="review", ref="unrelated"), True)
        await asyncio.Event().wait()

    monkeypatch.setattr(webhook.WebhookSender, "_send", send)
    home.traffic.record(seen := [scored_meme(1, decision="review", ref=str(number)) for number in range(40)])
    label(home, seen[0].verdict.id, True)
    deliver("http://127.0.0.1/unused", lambda: "unrelated" in started)
    assert len(started) == webhook._MAX_BULK_IN_FLIGHT + 1


def test_the_wait_grows_to_an_hour():
    waits = [webhook.retry_delay(failures).total_seconds() for failures in (0, 1, 2, 3, 10**6)]
    assert (waits, waits[0] <= 2, 1800 <= waits[-1] <= 3600) == (sorted(waits), True, True)


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "a long phrase, but not one in base64"])
def test_a_webhook_needs_a_strong_secret_and_no_error_repeats_it(secret):
    with pytest.raises(BadInputError, match="openssl rand") as failure:
        Settings.load(webhook_url="http://127.0.0.1/hook", webhook_secret=secret)
    assert str(secret) not in str(failure.value)
