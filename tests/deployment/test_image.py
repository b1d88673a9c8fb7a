"""The Dockerfile, as far as it can be checked without building it, and its health check."""

import json
import re
import runpy
import ssl
import threading
import tomllib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from tests.deployment.files import ROOT, SERVING, assert_is_a_command, check
from tests.support.servers import free_port

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_hadolint_finds_nothing():
    check("hadolint", "--failure-threshold", "style", ROOT / "Dockerfile")


def test_the_build_is_sent_exactly_the_files_that_it_copies_and_they_make_a_whole_package():
    copied = {path for paths in re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M) for path in paths.split()}
    assert copied == set(re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / path).exists() for path in copied)
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, wheel = package["project"], package["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {project["readme"], *project["license-files"], *wheel["force-include"]} <= copied
    assert {path.rpartition("/")[0] for path in wheel["packages"]} <= copied
    assert set(re.search(r"ARG EXTRAS=(.*)", DOCKERFILE)[1].split(",")) <= project["optional-dependencies"].keys()


def test_the_image_has_the_detectron2_that_is_tested():
    assert re.search(r'"detectron2=.*?"', (ROOT / "Makefile").read_text())[0] in DOCKERFILE


def test_the_cuda_image_looks_for_the_driver_where_gke_mounts_it():
    stage = DOCKERFILE.partition("FROM runtime AS cuda\n")[2].partition("FROM ")[0]
    variables = {name: value.split(":") for name, value in re.findall(r"(\w+)=(\S+)", stage)}
    assert variables["PATH"] == ["$PATH", "/usr/local/nvidia/bin"]
    assert "/usr/local/nvidia/lib64" in variables["LD_LIBRARY_PATH"]


def test_the_image_has_the_bounded_pytorch_that_the_package_needs():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert re.search(r'TORCH="(torch>=.*,<.*)"', DOCKERFILE)[1] in dependencies


def test_the_default_command_exists():
    assert_is_a_command(json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1]))


@contextmanager
def answering(status, context):
    class Readiness(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/readyz" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Readiness) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield server.server_port


def health(port, monkeypatch):
    monkeypatch.setenv("MEMESIFT_HOST", "0.0.0.0")
    monkeypatch.setenv("MEMESIFT_PORT", str(port))
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(SERVING / "healthcheck.py", run_name="__main__")
    return stop.value.code


@pytest.mark.parametrize(("status", "tls", "code"), [(200, False, 0), (503, False, 1), (200, True, 0)])
def test_the_health_check_follows_readiness_with_or_without_tls(status, tls, code, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if tls else None
    if tls:
        trustme.CA().issue_cert("memes.example").configure_cert(context)
        monkeypatch.setenv("MEMESIFT_TLS_CERTIFICATE", "chain.pem")
    with answering(status, context) as port:
        assert health(port, monkeypatch) == code


def test_the_health_check_fails_when_nothing_listens(monkeypatch, capsys):
    assert health(free_port(), monkeypatch) == 1
    assert "does not answer" in capsys.readouterr().out
