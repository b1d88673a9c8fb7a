"""Processes are forked from one that has imported PyTorch, which is far quicker than starting each."""

import json
import multiprocessing
import multiprocessing.forkserver
import os
import re
import shutil
import socket
import sys
import time
from collections import Counter
from datetime import timedelta
from functools import partial

import numpy as np
import pytest
import torch
import torch.distributed.run

from memesift.cli.app import main
from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.models.devices import pick_device
from memesift.models.fusion.towers import BuiltTowers
from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.training.distributed import rendezvous as joining
from memesift.training.fusion import fit
from memesift.training.visualbert import fit as fitting
from tests.support import memes, tiny, tiny_fusion
from tests.support.commands import Ran, run

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
UNSEEN = [decode_meme(memes.submission(seed), stem=f"{seed:05}") for seed in range(300, 306)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def forked(program, command, environment, output, prepare):
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(1)
    for stream, suffix in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(output.with_suffix(suffix), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), stream)
    if prepare:
        prepare()
    program(list(map(str, command)))


@pytest.fixture(scope="module")
def forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "memesift.training.distributed.follower", "alembic.command"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        multiprocessing.forkserver.ensure_running()
    yield context
    multiprocessing.forkserver._forkserver._stop()


@pytest.fixture
def together(forks, tmp_path):
    """Runs a command in each process, after its `prepare`, with its own `settings`. As on separate machines, no
    launcher ends one when another fails.
    """
    started = []

    def together(*commands, prepare=None, settings=None, program=main):
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": str(len(commands))}
        processes = {}
        for rank, command in enumerate(commands):
            own = {"RANK": str(rank), "LOCAL_RANK": "0"} | (settings or {}).get(rank, {})
            output = tmp_path / f"process-{rank}"
            arguments = program, command, os.environ | LOOPBACK | meeting | own, output, (prepare or {}).get(rank)
            processes[output] = process = forks.Process(target=forked, args=arguments)
            process.start()
            started.append(process)
        for process in processes.values():
            process.join()
        return [
            Ran(process.exitcode, output.with_suffix(".out").read_text(), output.with_suffix(".err").read_text())
            for output, process in processes.items()
        ]

    yield together
    for process in started:
        process.kill()


@pytest.fixture(autouse=True)
def _in_fp32(monkeypatch):
    monkeypatch.setenv("MEMESIFT_PRECISION", "fp32")


@pytest.fixture
def fusion(data, towers, tmp_path):
    recipe = tiny_fusion.write_recipe(tmp_path / "fusion.yaml", towers)
    return ["train", "--train", data / "train.jsonl", "--val", data / "val.jsonl", "--recipe", recipe, "--json"]


@pytest.fixture
def visualbert(bert, tmp_path):
    """With no dropout, which each process draws for itself. Two share a batch as 3 + 1 and 3 memes a pass."""
    still = shutil.copytree(bert, tmp_path / "bert")
    config = json.loads((still / "config.json").read_text())
    (still / "config.json").write_text(json.dumps(config | {name: 0 for name in config if "dropout_prob" in name}))
    schedule = {"updates": 9, "checkpoint_every": 3, "batch_size": 7, "micro_batch_size": 3, "warmup_updates": 2}
    regions = {"extractor": "precomputed", "folder": str(tmp_path), "width": 8}
    for seed in [*range(10), *range(100, 104), *range(300, 306)]:
        np.save(tmp_path / f"{seed:05}.npy", np.random.default_rng(seed).random((4, 8)))
    # Adam is blind to the size of gradients, unless they are clipped only now and then.
    schedule |= {"learning_rate": 0.002, "max_gradient_norm": 6}
    recipe = tiny.write_recipe(tmp_path / "bert.yaml", still, regions, **schedule)
    pictured = memes.write_set(tmp_path / "pictured.jsonl", range(10))
    bare = memes.write_set(tmp_path / "bare.jsonl", range(10, 23), pictures=False)
    val = memes.write_set(tmp_path / "val.jsonl", range(100, 104))
    return ["train", "--train", pictured, bare, "--val", val, "--recipe", recipe, "--json"]


def alone(command, tmp_path):
    """The card and the logits that one process gets, in a home of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMESIFT_HOME", str(tmp_path / "alone"))
        return run(*command).json()["card"], logits(Home(Settings.load()))


def logits(home):
    return Scorer.from_home(home, "1").model.logits(UNSEEN)


def tell_of_each_picture_that_is_encoded():
    encode = BuiltTowers.pictures

    def told(self, pictures, small):
        os.write(2, "".join(f"encoded {os.getpid()} {each.digest}\n" for each in pictures).encode())
        return encode(self, pictures, small)

    BuiltTowers.pictures = told


def test_under_torchrun_two_processes_share_the_pictures_and_add_the_version_of_one(together, fusion, home, tmp_path):
    script = tmp_path / "script.py"  # a function that torchrun forks must return, and not exit
    script.write_text("from memesift.cli.app import main\ntry: main()\nexcept SystemExit as stop: assert not stop.code")
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}", "--start-method=fork"]
    command = [*options, "--run-path", script, *fusion]
    [ran] = together(command, prepare={0: tell_of_each_picture_that_is_encoded}, program=torch.distributed.run.main)
    version = ran.json()
    ours = {memes.meme(seed).picture.digest for seed in [*range(40), *range(100, 112)]}
    encoders = [process for process, digest in re.findall(r"encoded (\d+) (\w+)", ran.stderr) if digest in ours]
    assert list(Counter(encoders).values()) == [26, 26]
    card, expected = alone(fusion, tmp_path)
    assert version["card"]["held_out"]["auroc"] == card["held_out"]["auroc"]
    assert [each.version for each in home.versions.all()] == ["1"]
    assert logits(home) == pytest.approx(expected, abs=1e-4)


def be_killed_in_the_fifth_update():
    step, steps = fitting._accumulate_gradients, iter(range(1, 6))
    fitting._accumulate_gradients = lambda *given: os.kill(os.getpid(), 9) if next(steps) == 5 else step(*given)


def keep_out_of_locks_and_checkpoints():
    del Home.lock
    fitting.Checkpoints = None


def test_visualbert_after_a_kill_ends_in_three_processes_as_in_one(together, visualbert, home, tmp_path):
    first, second = together(visualbert, visualbert, prepare={1: be_killed_in_the_fifth_update})
    assert (first.code, second.code, home.versions.all()) == (1, -9, [])
    assert "error: Another process of this training has ended" in first.stderr
    assert "Traceback" not in first.stderr

    followers = dict.fromkeys((1, 2), keep_out_of_locks_and_checkpoints)
    first, *others = together(visualbert, visualbert, visualbert, prepare=followers)
    assert "Resuming after update 3" in first.stderr
    assert [ran.ok() for ran in others] == ["", ""]
    card, expected = alone(visualbert, tmp_path)
    assert first.json()["card"]["checkpoints"] == [pytest.approx(each, abs=1e-5) for each in card["checkpoints"]]
    assert [each.version for each in home.versions.all()] == ["1"]
    assert logits(home) == pytest.approx(expected, abs=1e-4)


def be_impatient(seconds):
    joining._TIMEOUT = timedelta(seconds=seconds)


def fit_the_head_slowly(seconds):
    be_impatient(seconds)
    fit_head = fit.fit_head
    fit.fit_head = lambda *given: time.sleep(seconds + 1) or fit_head(*given)


def test_the_others_outwait_their_timeout_while_the_first_works_alone(together, fusion):
    first, second = together(fusion, fusion, prepare={0: partial(fit_the_head_slowly, 4), 1: partial(be_impatient, 4)})
    assert (first.json()["version"], second.ok()) == ("1", "")


def break_down():
    fit.extract = lambda *_: 1 / 0


def never_finish():
    fit.extract = lambda *_: time.sleep(3600)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("one class", "error: The training data needs both hateful and harmless memes."),
        ("no file", "error: In process 1: Invalid value for '--val':"),
        ("another home", "error: In process 1: Its home lacks the pictures that the first process stored."),
        ("another encoder", "error: In process 1: Its encoder is not the first process's."),
        ("a bug", "error: In process 1: Training failed with a ZeroDivisionError."),
    ],
)
def test_a_failure_in_one_process_ends_all_with_its_message(together, fusion, home, tmp_path, request, fault, message):
    commands, prepare, settings = [fusion, fusion], {}, {}
    if fault == "one class":
        commands[0] = [*fusion[:2], memes.write_set(tmp_path / "harmless.jsonl", range(0, 8, 2)), *fusion[3:]]
    elif fault == "no file":
        commands[1] = [*fusion, "--val", "gone.jsonl"]
    elif fault == "another home":
        settings[1] = {"MEMESIFT_HOME": str(tmp_path / "elsewhere")}
    elif fault == "another encoder":
        request.getfixturevalue("starter")
        settings[1] = {"MEMESIFT_STARTER": "none"}
    else:
        prepare = {0: never_finish, 1: break_down}
    first, second = together(*commands, prepare=prepare, settings=settings)
    assert [(ran.code, ran.stdout, ran.stderr.count(message)) for ran in (first, second)] == [(1, "", 1)] * 2
    assert ("Traceback" in first.stderr, "Traceback" in second.stderr) == (False, fault == "a bug")
    assert "1" not in [each.version for each in home.versions.all()]


def test_retrain_refuses_a_launcher(monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    ran = run("retrain")
    assert ran.code == 1
    assert "`memesift retrain` runs in one process" in ran.stderr


def test_train_warns_when_accelerate_has_started_it_alone(fusion, monkeypatch, caplog):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "False")
    monkeypatch.setenv("MASTER_PORT", free_port())
    assert "give it --multi_gpu" in run(*fusion).stderr + caplog.text


def test_a_process_takes_the_gpu_of_its_local_rank(monkeypatch):
    made_current = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", made_current.append)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [pick_device("auto")] == made_current == [torch.device("cuda", 1)]
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(BadInputError, match="more processes than GPUs"):
        pick_device("auto")
