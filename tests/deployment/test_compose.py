"""The compose file, as Compose itself resolves it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from memesift.schema.settings import Settings
from memesift.store.keys import digest
from tests.deployment.files import ROOT, SERVING, assert_is_a_command, check, load, with_memesift_on_the_path
from tests.support.servers import program

PASSWORDS = {"POSTGRES_PASSWORD": "a/b@c", "GRAFANA_PASSWORD": "another"}
CONFIG = ["--env-file", os.devnull, "config", "--format", "json"]


def resolved(*files, **variables):
    flags = [f"--file={file}" for file in ("compose.yaml", *files)]
    return json.loads(check("docker-compose", *flags, *CONFIG, cwd=SERVING, env=PASSWORDS | variables))["services"]


@pytest.fixture(scope="module")
def services():
    return resolved()


def mounts(service):
    return {volume["target"]: volume["source"] for volume in service["volumes"]}


@pytest.mark.parametrize("name", PASSWORDS)
def test_no_password_has_a_default(name):
    others = {other: value for other, value in PASSWORDS.items() if other != name}
    ran = subprocess.run([program("docker-compose"), *CONFIG], cwd=SERVING, env=others, capture_output=True, text=True)
    assert ran.returncode
    assert name in ran.stderr


def test_nothing_can_be_reached_from_another_machine_until_that_is_asked_for(services):
    def exposed(services):
        return {
            name for name, its in services.items() for port in its.get("ports", []) if port["host_ip"] != "127.0.0.1"
        }

    assert exposed(services) == set()
    assert exposed(resolved(LISTEN="0.0.0.0")) == {"memesift"}


def test_the_service_and_the_retrainer_share_their_state_and_their_settings(services):
    service, retrainer = services["memesift"], services["retrainer"]
    assert (service["environment"], mounts(service)) == (retrainer["environment"], mounts(retrainer))
    ours = {name.removeprefix("MEMESIFT_").lower() for name in service["environment"] if name.startswith("MEMESIFT_")}
    assert "database_url" in ours <= Settings.model_fields.keys()
    assert_is_a_command(retrainer["command"])


def test_every_file_that_a_container_reads_is_mounted(services):
    bound = [each["source"] for its in services.values() for each in its["volumes"] if each["type"] == "bind"]
    assert all(Path(source).is_file() for source in bound)
    prometheus, grafana = mounts(services["prometheus"]), mounts(services["grafana"])
    config = load(SERVING / "compose/prometheus.yml")
    assert set(config["rule_files"]) <= prometheus.keys()
    key = Path(config["scrape_configs"][0]["authorization"]["credentials_file"])
    assert prometheus[str(key.parent)] == mounts(services["first-key"])[str(key.parent)]
    assert services["first-key"]["entrypoint"][-1].endswith(f"> {key}")
    [provider] = load(SERVING / "compose/grafana-dashboards.yml")["providers"]
    assert grafana[f"{provider['options']['path']}/memesift.json"].endswith("dashboard.json")


def test_the_first_key_is_made_once(services, home, tmp_path):
    *shell, script = services["first-key"]["entrypoint"]
    for _ in range(2):
        subprocess.run(
            [*shell, script.replace("/keys/", "./")], cwd=tmp_path, env=with_memesift_on_the_path(), check=True
        )
    assert list(home.keys.credentials().keys) == [digest((tmp_path / "prometheus.key").read_text().strip())]


def test_the_cuda_file_gives_the_cuda_image_a_gpu():
    services = resolved("compose/cuda.yaml", TARGET="cuda")
    assert f" AS {services['memesift']['build']['target']}\n" in (ROOT / "Dockerfile").read_text()
    for name in ("memesift", "retrainer"):
        [device] = services[name]["deploy"]["resources"]["reservations"]["devices"]
        assert (services[name]["image"], device["capabilities"]) == ("memesift:cuda", ["gpu"])
        assert services[name]["environment"]["MEMESIFT_DEVICE"] == "cuda"
        assert "MEMESIFT_DATABASE_URL" in services[name]["environment"]
