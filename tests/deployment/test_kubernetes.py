"""The manifests, against Kubernetes' schemas and against what the service needs."""

import re
import subprocess

import pytest

from memesift.schema.settings import Settings
from memesift.serving.auth.roles import role_for_route
from tests.deployment.files import ROOT, SERVING, assert_is_a_command, check, load, with_memesift_on_the_path

CPU, CUDA = SERVING / "kubernetes/cpu", SERVING / "kubernetes/cuda"
SERVICE = load(CPU / "deployment.yaml")["spec"]["template"]
RETRAIN = load(CPU / "retrain.yaml")["spec"]["jobTemplate"]["spec"]["template"]


def manifests(folder):
    return sorted(path for path in folder.glob("*.yaml") if path.stem != "kustomization")


def test_every_manifest_fits_its_schema_with_no_unknown_field():
    paths = manifests(CPU) + manifests(CUDA)
    said = check("kubernetes-validate", "--strict", *paths)
    assert said.count(" passed for ") == len(paths), said  # a kind that it does not know is only a warning


def test_every_manifest_is_applied():
    assert sorted(CPU / name for name in load(CPU / "kustomization.yaml")["resources"]) == manifests(CPU)
    assert sorted(CUDA / each["path"] for each in load(CUDA / "kustomization.yaml")["patches"]) == manifests(CUDA)


@pytest.mark.parametrize("pod", [SERVICE["spec"], RETRAIN["spec"]], ids=["service", "retrain"])
def test_a_pod_runs_a_real_command_as_the_user_of_the_image_with_settings_that_exist(pod):
    [container] = pod["containers"]
    assert_is_a_command(container["args"])
    assert f"USER {pod['securityContext']['runAsUser']}:" in (ROOT / "Dockerfile").read_text()
    assert pod["enableServiceLinks"] is False
    [settings] = load(CPU / "kustomization.yaml")["configMapGenerator"]
    named = re.findall(r"MEMESIFT_(\w+)", str([container["env"], settings["literals"]]))
    assert {name.lower() for name in named} <= Settings.model_fields.keys()


def test_the_probes_ask_open_routes_on_the_ports_that_the_service_listens_on():
    [container], settings = SERVICE["spec"]["containers"], Settings.load()
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"http": settings.port, "grpc": settings.grpc_port}
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert role_for_route("GET", container[probe]["httpGet"]["path"]) == "nothing"


def test_traffic_goes_to_the_replicas_and_never_to_a_retrain():
    selector = load(CPU / "service.yaml")["spec"]["selector"].items()
    assert selector <= SERVICE["metadata"]["labels"].items()
    assert not selector <= RETRAIN["metadata"]["labels"].items()


def test_a_replica_waits_for_a_key_that_works_and_says_how_to_make_one(home):
    home.keys.revoke(home.keys.create("old", "admin", 1)[0].id)
    [waiter] = SERVICE["spec"]["initContainers"]
    command = [*waiter["command"][-2:], waiter["args"][0].replace("sleep 5", "sleep 0.1")]
    with subprocess.Popen(command, env=with_memesift_on_the_path(), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f"-c {waiter['name']} -- memesift keys create" in process.stdout.readline()
            home.keys.create("operator", "admin", 1)
            assert process.wait(120) == 0
        finally:
            process.kill()
