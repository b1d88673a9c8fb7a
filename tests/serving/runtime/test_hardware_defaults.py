import builtins
import os

import pytest

from memesift.schema.settings import Settings
from memesift.serving.runtime.hardware_defaults import count_gpus, with_hardware_defaults

TORCH = """
class cuda:
    def device_count():
        return {gpus}

    def init():
        if {old_driver}:
            raise RuntimeError("The NVIDIA driver on your system is too old.")
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Simulates a machine of 12 cores with NVIDIA's driver. Call it with the GPUs that PyTorch should report."""

    def with_gpus(gpus, old_driver=False, cpu_max="max 100000"):
        (tmp_path / "torch.py").write_text(TORCH.format(gpus=gpus, old_driver=old_driver))
        (tmp_path / "cpu.max").write_text(cpu_max)

    def redirected(function):
        return lambda path, *more, **named: function(
            tmp_path / "cpu.max" if path == "/sys/fs/cgroup/cpu.max" else path, *more, **named
        )

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n" + "echo 'GPU 0: a card'\n" * 3)
    (tmp_path / "nvidia-smi").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(os, "cpu_count", lambda: 12)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(builtins, "open", redirected(open))
    count_gpus.cache_clear()
    yield with_gpus
    count_gpus.cache_clear()


def sizes(**settings):
    sized = with_hardware_defaults(Settings.load(**{"device": "auto"} | settings))
    return sized.workers, sized.batch_size, sized.threads


@pytest.mark.parametrize(
    ("gpus", "settings", "expected"),
    [
        (0, {}, (1, 16, 12)),
        (3, {}, (3, 64, 4)),
        (2, {}, (2, 64, 6)),
        (3, {"device": "cpu"}, (1, 16, 12)),
        (3, {"workers": 1, "batch_size": 8, "threads": 5}, (1, 8, 5)),
    ],
)
def test_each_gpu_that_pytorch_sees_gets_a_worker_unless_the_operator_says_otherwise(
    gpus, settings, expected, machine, caplog
):
    machine(gpus)
    assert (sizes(**settings), caplog.text) == (expected, "")


def test_with_a_driver_that_is_too_old_the_service_says_so_and_is_sized_for_the_cpu(machine, caplog):
    machine(3, old_driver=True)
    assert (sizes(), "too old" in caplog.text) == ((1, 16, 12), True)


@pytest.mark.parametrize(("cpu_max", "threads"), [("200000 100000", 2), ("50000 100000", 1), ("6400000 100000", 12)])
def test_the_threads_obey_a_containers_cpu_limit(cpu_max, threads, machine):
    machine(0, cpu_max=cpu_max)
    assert sizes(device="cpu") == (1, 16, threads)
