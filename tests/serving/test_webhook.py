import asyncio
from datetime import timedelta

import httpx
import pytest

from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings
from memesift.serving.gateway import webhook
from memesift.store.home import Home
from tests.support.receiver import SECRET, receiving
from tests.support.traffic import label, post


def send(url):
    """As a gateway that has just started would."""

    async def once():
        async with httpx.AsyncClient(trust_env=False) as client:
            return await webhook.Courier(Home(Settings.load()).events, url, SECRET).send_what_is_due(client)

    return asyncio.run(once())


def test_an_event_is_sent_from_the_store_under_one_id_until_it_is_taken(home, monkeypatch):
    monkeypatch.setattr(webhook, "wait_after", lambda _: timedelta(0))
    label(home, post(home, 1, decision="review", ref="pöst 😀"), True)
    with receiving() as gone:
        pass
    assert not send(gone.url)
    with receiving(500, 307) as platform:
        assert [send(platform.url) for _ in range(4)] == [False, False, True, False]
    assert platform.attempts == [platform.attempts[0]] * 3
    assert (platform.attempts[0]["data"]["ref"], home.events.backlog().size) == ("pöst 😀", 0)


def test_the_wait_grows_to_an_hour():
    waits = [webhook.wait_after(failures).total_seconds() for failures in (0, 1, 2, 3, 10**6)]
    assert (waits, waits[0] <= 2, 1800 <= waits[-1] <= 3600) == (sorted(waits), True, True)


@pytest.mark.parametrize("secret", [None, "whsec_c2hvcnQ=", "a long phrase, but not one in base64"])
def test_a_webhook_needs_a_strong_secret_and_no_error_repeats_it(secret):
    with pytest.raises(BadInputError, match="openssl rand") as failure:
        Settings.load(webhook_url="http://127.0.0.1/hook", webhook_secret=secret)
    assert str(secret) not in str(failure.value)
