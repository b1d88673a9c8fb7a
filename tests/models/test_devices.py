import joblib
import pytest
import torch

from memesift.models.devices import pick_device
from memesift.schema.errors import BadInputError, ModelError
from memesift.scoring.device import describe_device


@pytest.fixture
def old_driver(monkeypatch):
    def init():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12020).")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "init", init)


@pytest.mark.usefixtures("old_driver")
def test_a_driver_that_is_too_old_is_named_unless_the_cpu_was_asked_for(caplog):
    assert (pick_device("cpu").type, describe_device("cpu").endswith("on the CPU."), caplog.text) == ("cpu", True, "")
    assert (pick_device("auto").type, "too old" in caplog.text) == ("cpu", True)
    with pytest.raises(BadInputError, match=r"too old .* Update the driver"):
        pick_device("cuda")
    with pytest.raises(ModelError, match=r"too old .* MEMESIFT_DEVICE=cpu"):
        describe_device("auto")


@pytest.mark.usefixtures("old_driver")
def test_a_machine_with_no_visible_gpu_has_no_fault(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert (describe_device("auto").endswith("on the CPU."), caplog.text) == (True, "")


@pytest.mark.parametrize(("threads", "lowered_to"), [(64, [3]), (2, [])])
def test_pytorch_takes_no_more_threads_than_the_container_has_cores(threads, lowered_to, monkeypatch):
    calls = []
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(torch, "set_num_threads", calls.append)
    pick_device("cpu")
    assert calls == lowered_to
