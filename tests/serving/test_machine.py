import os

import pytest

from memesift.schema.settings import Settings
from memesift.serving.gateway.machine import sized_for_this_machine


@pytest.mark.parametrize(
    ("gpus", "visible", "settings", "sizes"),
    [
        (0, None, {}, (1, 16, 12)),
        (3, None, {}, (3, 64, 4)),
        (3, "2,0", {}, (2, 64, 6)),
        (3, "", {}, (1, 16, 12)),
        (3, "-1", {}, (1, 16, 12)),
        (3, None, {"device": "cpu"}, (1, 16, 12)),
        (3, None, {"workers": 1, "batch_size": 8, "threads": 5}, (1, 8, 5)),
    ],
)
def test_each_gpu_gets_a_worker_unless_the_operator_says_otherwise(
    gpus, visible, settings, sizes, tmp_path, monkeypatch
):
    if gpus:
        (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n" + "echo 'GPU 0: a card'; echo '  MIG 1g'\n" * gpus)
        (tmp_path / "nvidia-smi").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    sized = sized_for_this_machine(Settings.load(**{"device": "auto"} | settings))
    assert (sized.workers, sized.batch_size, sized.threads) == sizes
