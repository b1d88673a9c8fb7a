import getpass
import json

import pytest
import trustme

from memesift.home import Home
from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings
from memesift.serving.gateway.server import checked_address
from memesift.store.keys import SESSIONS_A_KEY, digest
from tests.support.commands import run


def test_a_key_is_shown_once_stored_as_a_hash_and_audited(home):
    secret = run("keys", "create", "Zoë", "--role", "review", "--per-minute", 9).ok().strip()
    [listed] = run("keys", "list", "--json").json()
    assert (listed["name"], listed["role"], listed["per_minute"], listed["revoked_at"]) == ("Zoë", "review", 9, None)
    assert home.keys.credentials().keys[digest(secret)].id == listed["id"]
    assert run("keys", "revoke", listed["id"], "--json").json() == run("keys", "revoke", "Zoë", "--json").json()
    assert "revoked" in run("keys", "list").ok()

    assert not any(secret.encode() in path.read_bytes() for path in home.settings.home.glob("memesift.db*"))
    assert [(each.action, each.actor, each.details["id"]) for each in home.audit_log.entries()] == [
        (action, getpass.getuser(), listed["id"]) for action in ("key.created", "key.revoked")
    ]


def test_a_name_that_two_keys_share_revokes_neither(home):
    old, new = (run("keys", "create", "uploads", "--json").json() for _ in range(2))
    assert f"{old['id']}, {new['id']}" in run("keys", "revoke", "uploads").stderr
    run("keys", "revoke", old["id"]).ok()
    assert list(home.keys.credentials().keys) == [digest(new["key"])]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["create", " "], 1, "1 to 256 printable"),
        (["create", "a\nb"], 1, "1 to 256 printable"),
        (["create", "anonymous"], 1, "stands for nobody"),
        (["create", "--role", "root"], 2, "'classify', 'review', 'admin'"),
        (["create", "--per-minute", "0"], 2, "--per-minute"),
        (["revoke", "nobody"], 1, "memesift keys list"),
    ],
)
def test_a_mistake_is_named_and_makes_no_key(home, arguments, code, cause):
    ran = run("keys", *arguments)
    assert (ran.code, cause in ran.stderr, home.keys.all()) == (code, True, [])


def test_a_key_keeps_only_its_latest_sessions(home):
    key, _ = home.keys.create("ann", "review", 10)
    secrets = [home.keys.sign_in(key) for _ in range(SESSIONS_A_KEY + 1)]
    assert home.keys.credentials().sessions.keys() == set(map(digest, secrets[1:]))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
def test_listening_beyond_loopback_needs_a_key_that_works(host):
    home = Home(Settings.load(host=host))
    refusal = pytest.raises(BadInputError, match="memesift keys create")
    with refusal:
        checked_address(home)
    key, _ = home.keys.create("uploads", "classify", 10)
    assert checked_address(home) in ("0.0.0.0", "::")
    home.keys.revoke(key.id)
    with refusal:
        checked_address(home)


@pytest.mark.parametrize(
    ("certificate", "key", "cause"),
    [
        ("one.pem", None, "needs both"),
        ("one.pem", "gone.pem", "gone.pem cannot be read"),
        ("one.pem", "other.pem", "its private key"),
    ],
)
def test_tls_that_cannot_work_stops_the_start(tmp_path, monkeypatch, certificate, key, cause):
    for name in ("one.pem", "other.pem"):
        trustme.CA().issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / name)
    monkeypatch.setenv("MEMESIFT_TLS_CERTIFICATE", str(tmp_path / certificate))
    monkeypatch.setenv("MEMESIFT_TLS_KEY", str(tmp_path / key) if key else "")
    ran = run("serve", "--port", 0, "--grpc-port", 0)
    assert ran.code == 1
    assert cause in json.loads(ran.stderr)["message"]
