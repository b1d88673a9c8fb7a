"""A real `memesift serve` with TLS and keys. It has no model, as a label needs none."""

import asyncio
import json
import subprocess
import sys

import grpc
import pytest
import trustme
from playwright.sync_api import expect

from memesift import AsyncClient, Client, MemesiftError
from memesift.v1.moderation_pb2 import LabelRequest
from memesift.v1.moderation_pb2_grpc import ModerationServiceStub
from tests.support.browser import chromium, shown, sign_in, visiting
from tests.support.gateway import grpc_code, metadata
from tests.support.traffic import post

DIRECT = [("grpc.enable_http_proxy", 0)]


def label_in_the_console(url, secret):
    with chromium() as browser, visiting(browser, url) as visit:
        sign_in(page := visit(ignore_https_errors=True), secret)  # Chromium does not know the test's authority
        expect(shown(page)).to_have_text("over TLS")
        [cookie] = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
        page.get_by_role("button", name="Not hateful").click()
        expect(page.locator("#last")).to_contain_text("not hateful")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("API key")).to_be_visible()
        assert page.context.cookies() == []


def test_both_protocols_and_the_console_speak_only_tls_and_the_log_is_json_with_no_key(home, tmp_path, monkeypatch):
    authority, pem, ca_file = trustme.CA(), tmp_path / "service.pem", tmp_path / "authority.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca_file)
    key, secret = home.keys.create("ann", "review", 1000)
    for name, value in {"TLS_CERTIFICATE": pem, "TLS_KEY": pem, "API_KEY": secret}.items():
        monkeypatch.setenv(f"MEMESIFT_{name}", str(value))
    monkeypatch.setenv("no_proxy", "*")
    verdict = post(home, 1)

    def code(url, **options):
        with Client(url, patience=0, **options) as client, pytest.raises(MemesiftError) as failure:
            client.history(verdict)
        return failure.value.code

    async def history(url):
        async with AsyncClient(url, ca_file=ca_file) as client:
            return await client.history(verdict)

    command = [sys.executable, "-m", "memesift", "serve", "--port", "0", "--grpc-port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, address = json.loads(process.stdout.readline()).values()
            with Client(url, ca_file=ca_file) as client:
                client.label(verdict, hateful=True, reason="private words")
            label = LabelRequest(id=verdict, hateful=False)
            with grpc.secure_channel(address, grpc.ssl_channel_credentials(ca_file.read_bytes()), DIRECT) as channel:
                ModerationServiceStub(channel).Label(label, metadata=metadata(secret))
            assert [each.who for each in asyncio.run(history(url)).labels] == ["ann", "ann"]

            assert code(url) == "untrusted"
            assert code(url, ca_file=ca_file, api_key="") == "unauthenticated"
            assert code(url.replace("https", "http")) == "unreachable"
            with grpc.insecure_channel(address, DIRECT) as channel:
                assert grpc_code(lambda: ModerationServiceStub(channel).Label(label))[0] == "UNAVAILABLE"

            held = post(home, 2, decision="review", text="over TLS")
            label_in_the_console(url, secret)
            assert [each.who for each in home.labels.given_by(None, None, None) if each.id == held] == ["ann"]
        finally:
            process.terminate()
            print(log := process.communicate()[1])  # pytest shows it if the test fails

    requests = [line for line in map(json.loads, log.splitlines()) if "request_id" in line]
    assert [(each["protocol"], each["status"], each["key_id"]) for each in requests[:4]] == [
        ("http", 200, key.id),
        ("grpc", 200, key.id),
        ("http", 200, key.id),
        ("http", 401, None),
    ]
    assert not [each for each in (secret, "private words") if each in log]
