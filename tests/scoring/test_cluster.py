import json
import os
import socket
import sys
import time
from unittest import mock

import dask
import psutil
import pyarrow.parquet as pq
import pytest
import torch
from distributed import LocalCluster

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.inputs.remote import filesystem
from memesift.scoring.cluster import engine
from memesift.scoring.cluster.job import Job
from memesift.scoring.files import OneProcess
from memesift.scoring.journal import Journal
from memesift.scoring.scorer import Scorer
from tests.scoring.fragile import EchoModel
from tests.support import memes
from tests.support.commands import run
from tests.support.datafiles import parquet
from tests.support.policies import SUNSHINE, add_policy


@pytest.fixture(autouse=True)
def _small_tasks_and_a_clean_environment(monkeypatch):
    monkeypatch.setattr(engine, "_TASK_ROWS", 4)
    with mock.patch.dict(os.environ):  # Dask sets its workers' variables in the process that starts them
        yield


@pytest.fixture
def cluster():
    """Someone else's, reached over TCP. Its one worker is a thread here, so PyTorch is not imported again."""
    with LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        processes=False,
        n_workers=1,
        threads_per_worker=torch.get_num_threads(),
        memory_limit=0,
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_one_process_scores(source, tmp_path):
    run("score", "--input", source, "--output", tmp_path / "one.jsonl").ok()
    rows = lines(tmp_path / "one.jsonl")
    for row in rows:
        for scored in [row, *row["policies"].values()] if "score" in row else ():
            scored["score"] = pytest.approx(scored["score"], abs=1e-5)
    return rows


def listening(process):
    return {each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN}


@pytest.mark.usefixtures("weak")
def test_a_local_cluster_on_loopback_scores_as_one_process_though_a_worker_is_killed(tmp_path, monkeypatch):
    file = memes.write_set(tmp_path / "in.jsonl", range(20), labelled=False)
    file.write_text("broken\n".join([file.read_text()] * 2) + '{"id": "x", "img": "gone.png"}\n')
    monkeypatch.setenv("MEMESIFT_REVIEW_THRESHOLD", "0")
    expected, add, me, addresses = as_one_process_scores(file, tmp_path), Journal.add, psutil.Process(), set()
    others, before = set(me.children()), listening(me)

    def kills_a_worker(journal, fields):
        if journal.rows == 8:
            [worker] = [child for child in me.children() if child not in others and listening(child)]
            addresses.update(listening(me) - before, listening(worker))
            worker.kill()
        add(journal, fields)

    monkeypatch.setattr(Journal, "add", kills_a_worker)
    run("score", "--input", file, "--output", tmp_path / "out.jsonl", "--engine", "dask", "--workers", 1).ok()
    assert lines(tmp_path / "out.jsonl") == expected
    assert {address.ip for address in addresses} == {"127.0.0.1"}


@pytest.mark.slow
def test_only_the_row_that_always_kills_its_worker_is_an_error_and_few_rows_are_held(tmp_path, monkeypatch):
    texts = {5: "once", 18: "always"}
    (file := tmp_path / "in.parquet").write_bytes(parquet([("id", "text"), *((n, texts.get(n)) for n in range(99))]))
    rows, taken, results, ahead = Rows(file, Layout(), labelled=False), [], [], 0
    monkeypatch.setattr(engine, "JobModel", EchoModel)
    with engine.on_dask(Job(None, None, None, {}, {}, None), scheduler=None, workers=2) as dask_engine:
        for fields in dask_engine.verdicts(rows.reader, (taken.append(each) or each for each in rows.records)):
            ahead = max(ahead, len(taken) - len(results))
            results.append((fields["id"], fields.get("error", {}).get("code")))
    assert results == [(number, "unscorable" if number == 18 else None) for number in range(99)]
    assert (tmp_path / "died").exists()
    assert ahead <= 24  # three tasks for each worker


@pytest.mark.usefixtures("weak")
def test_a_scheduler_s_workers_read_s3_load_once_need_no_home_and_forget_the_job(
    cluster, bucket, tmp_path, monkeypatch
):
    (tmp_path / "set").mkdir()
    file = memes.write_set(tmp_path / "set/in.jsonl", range(10), labelled=False)
    expected, (files, root) = as_one_process_scores(file, tmp_path), filesystem(bucket)
    files.put(f"{file.parent}/", root, recursive=True)
    monkeypatch.setenv("MEMESIFT_WEBHOOK_SECRET", "a" * 40)
    with mock.patch.object(Scorer, "from_folder", wraps=Scorer.from_folder) as load:
        flags = ["--engine", "dask", "--scheduler", cluster.scheduler_address]
        run("score", "--input", f"{bucket}/in.jsonl", "--output", f"{bucket}/out.parquet", *flags).ok()
    with files.open(f"{root}/out.parquet") as output:
        scores = pq.read_table(output, columns=["id", "score"]).to_pylist()
    assert scores == [{"id": row["id"], "score": row["score"]} for row in expected]
    [((_, settings, *_), _)] = load.call_args_list
    assert (settings.webhook_secret, "home" in settings.model_fields_set) == (None, False)
    while any(name.startswith("memesift") for name in (*cluster.workers[0].plugins, *cluster.scheduler.plugins)):
        time.sleep(0.05)


@pytest.mark.usefixtures("weak")
def test_either_engine_goes_on_from_the_other_and_goes_back_to_a_mended_row(cluster, tmp_path, monkeypatch, caplog):
    pictures = [(n, {2: b"junk", 9: None}.get(n, memes.picture(n)), "hail") for n in range(20)]
    table = [(n, {"bytes": picture, "path": f"{n}.png"}, text) for n, picture, text in pictures]
    (file := tmp_path / "in.parquet").write_bytes(parquet([("id", "image", "text"), *table]))
    command, add = ["score", "--input", file, "--output", tmp_path / "out.jsonl"], Journal.add

    def fails_after_15_rows(journal, fields):
        if journal.rows == 15:
            raise OSError("The plug was pulled.")
        add(journal, fields)

    with mock.patch.object(Journal, "add", fails_after_15_rows):
        assert run(*command).code == 1
    (tmp_path / "9.png").write_bytes(memes.picture(9))
    assert run(*command, "--engine", "dask", "--scheduler", cluster.scheduler_address, "--json").json()["errors"] == 1
    assert "Resuming after row 9 of 20" in caplog.text
    assert lines(tmp_path / "out.jsonl") == as_one_process_scores(file, tmp_path)


@pytest.mark.usefixtures("weak")
def test_a_job_stops_for_a_worker_that_lacks_the_pictures_or_has_another_precision(cluster, tmp_path, monkeypatch):
    (images := tmp_path / "images").mkdir()
    (file := tmp_path / "in.csv").write_text("img,text\na.png,hail\n")
    flags = ["--images", images, "--engine", "dask", "--scheduler", cluster.scheduler_address]
    command = ["score", "--input", file, "--output", tmp_path / "out.csv", *flags]
    with mock.patch.object(OneProcess, "terms", mock.PropertyMock(side_effect=["fp16", "int8", "int8"])):
        assert "One worker scores in int8 and another in fp16" in run(*command).stderr
    load = Scorer.from_folder
    monkeypatch.setattr(Scorer, "from_folder", lambda *arguments: images.rmdir() or load(*arguments))
    assert f"A worker does not have the folder {images}" in run(*command).stderr


def test_workers_score_every_policy_with_its_examples_pictures(weak, cluster, data, tmp_path):
    add_policy(weak, examples=[400, 401])
    command = "score", "--input", data / "pool.jsonl", "--output", tmp_path / "out.jsonl"
    run(*command, "--engine", "dask", "--scheduler", cluster.scheduler_address).ok()
    assert lines(tmp_path / "out.jsonl") == as_one_process_scores(data / "pool.jsonl", tmp_path)
    assert lines(tmp_path / "out.jsonl")[0]["policies"][SUNSHINE]["score"] is not None


@pytest.mark.usefixtures("weak")
def test_a_missing_scheduler_or_extra_is_named(data, tmp_path, monkeypatch):
    command = ["score", "--input", data / "pool.jsonl", "--output", tmp_path / "out.csv"]
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"{address} cannot be reached" in run(*command, "--engine", "dask", "--scheduler", address).stderr
    assert "missing port" in run(*command, "--engine", "dask", "--scheduler", "127.0.0.1").stderr
    assert "need --engine dask" in run(*command, "--scheduler", address).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "the extra `dask`" in run(*command, "--engine", "dask").stderr


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize(("mode", "source"), [("missing", "read"), ("never", "none")])
def test_workers_read_pictures_as_the_command_is_set_to(cluster, tmp_path, monkeypatch, mode, source):
    monkeypatch.setenv("MEMESIFT_READ_TEXT", mode)
    memes.written_on(1, "a storm again").save(tmp_path / "meme.png")
    (file := tmp_path / "in.jsonl").write_text('{"img": "meme.png", "text": "", "caption": "warm"}\n')
    on_dask = "--engine", "dask", "--scheduler", cluster.scheduler_address
    run("score", "--input", file, "--output", tmp_path / "out.jsonl", *on_dask).ok()
    assert lines(tmp_path / "out.jsonl") == as_one_process_scores(file, tmp_path)
    assert lines(tmp_path / "out.jsonl")[0]["text_source"] == source
