import gc
import importlib.util
import inspect
import os
import shutil
import tempfile
import uuid
from collections import Counter

import pytest
from hypothesis import settings

os.environ["HF_HUB_OFFLINE"] = "1"  # before huggingface_hub is imported: no test may need the network
os.environ["HF_HUB_CACHE"] = f"{tempfile.gettempdir()}/memesift-empty-hub"  # or a cached model

from memesift.home import Home
from memesift.operations import schedule
from memesift.schema.settings import Settings
from tests.support import homes, judges, locking, memes, servers
from tests.support.commands import run
from tests.support.prepared import once_per_run, working_in

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SLOW_FIXTURES = {"postgres", "s3", "browser", "bert", "towers"}  # every tiny model is built from `bert` or `towers`
SLOW_NAMES = {"subprocess", "serving", "servers", "chromium", "getfixturevalue"}


def pytest_configure():
    gc.disable()  # until the tests are collected, as imports leave almost no garbage
    for name in [name for name in os.environ if name.startswith(("MEMESIFT_", "AWS_"))]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["MEMESIFT_STARTER"] = "none"  # the one that ships needs its encoders
    os.environ["MEMESIFT_SAMPLE_RATE"] = "0"  # or chance would decide which pictures are kept
    os.environ["MEMESIFT_READ_TEXT"] = "never"  # only the tests of reading pay for it
    schedule.lower_priority = lambda: None  # commands run in this process, which could never take its priority back


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    """Marks the slow tests, and starts the slowest files first, so that parallel workers finish at the same time."""
    for item in filter(is_slow, items):
        item.add_marker("slow")
    slow_tests = Counter(item.path for item in items if item.get_closest_marker("slow"))
    # The files that start `memesift serve` take longest, however few tests they have.
    items.sort(key=lambda item: (not hasattr(item.module, "serving"), -slow_tests[item.path], item.path))


def is_slow(item):
    """Returns whether a test needs a server or a model, going by its fixtures and by the names that its body uses."""
    on_postgres = "either_store" in item.fixturenames and item.callspec.params["either_store"] == "shared"
    names = inspect.unwrap(item.function).__code__.co_names
    return bool(on_postgres or SLOW_FIXTURES.intersection(item.fixturenames) or SLOW_NAMES.intersection(names))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all of PyTorch
    gc.enable()


def pytest_runtest_setup(item):
    if item.get_closest_marker("detectron2") and not importlib.util.find_spec("detectron2"):
        pytest.skip("needs detectron2: run `make test-detectron2`")
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


def pytest_generate_tests(metafunc):
    if "either_store" in metafunc.fixturenames:
        kinds = ["embedded"] if metafunc.definition.get_closest_marker("embedded") else ["embedded", "shared"]
        metafunc.parametrize("either_store", kinds, indirect=True)


@pytest.fixture(autouse=True)
def _never_the_real_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMESIFT_DEVICE", "cpu")


@pytest.fixture(autouse=True, scope="session")
def _no_blob_call_under_the_write_lock():
    with locking.failing_blob_calls_under_the_write_lock():
        yield


@pytest.fixture
def home():
    with homes.copying_the_tables():
        return Home(Settings.load())


@pytest.fixture
def judge_server(monkeypatch):
    """A fake OpenAI-compatible server. Homes that are opened after this have it as their judge."""
    with judges.fake_server() as server:
        monkeypatch.setenv("MEMESIFT_JUDGE_URL", server.url)
        monkeypatch.setenv("MEMESIFT_JUDGE_MODEL", "fake")
        yield server


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.s3() as variables:
        yield variables


@pytest.fixture
def database_url(postgres, request):
    """A new database. It is empty, except for `either_store`, whose tests are not about how the tables are created."""
    options = f"TEMPLATE {postgres.migrated_template}" if "either_store" in request.fixturenames else ""
    with postgres.database(options) as url:
        yield url


@pytest.fixture
def bucket(s3):
    """The URL of an empty prefix."""
    with servers.using(s3):
        yield f"s3://memes/{uuid.uuid4().hex}"


@pytest.fixture
def shared(database_url, bucket, monkeypatch):
    """Homes that are opened after this have their rows in PostgreSQL and their files on S3."""
    monkeypatch.setenv("MEMESIFT_DATABASE_URL", database_url)
    monkeypatch.setenv("MEMESIFT_STORAGE_URL", bucket)
    homes.let_objects_age(monkeypatch)


@pytest.fixture
def either_store(request):
    if request.param == "shared":
        request.getfixturevalue("shared")


@pytest.fixture(scope="session")
@once_per_run
def data(tmp_path_factory):
    """A folder with train.jsonl, val.jsonl and pool.jsonl, in the Hateful Memes layout."""
    folder = tmp_path_factory.mktemp("data")
    memes.write_set(folder / "train.jsonl", range(40))
    memes.write_set(folder / "val.jsonl", range(100, 112))
    memes.write_set(folder / "pool.jsonl", range(200, 206), labelled=False)
    return folder


@pytest.fixture(scope="session")
@once_per_run
def bert(tmp_path_factory):
    from tests.support import tiny  # only here, so that a run without models never imports PyTorch

    return tiny.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
@once_per_run
def towers(tmp_path_factory):
    from tests.support import tiny_fusion

    return tiny_fusion.save_towers(tmp_path_factory.mktemp("towers"))


@pytest.fixture(scope="session")
@once_per_run
def starter_config(tmp_path_factory, towers, bert):
    from tests.support import tiny_fusion

    return tiny_fusion.write_starter_config(tmp_path_factory.mktemp("starter-data"), towers, bert)


@pytest.fixture(scope="session")
@once_per_run
def _built_starter(tmp_path_factory, starter_config):
    folder = tmp_path_factory.mktemp("starter")
    with working_in(folder / "home"):
        run("build-starter", starter_config, "--data", starter_config.parent, "--out", folder / "model").ok()
    return folder / "model"


@pytest.fixture
def starter(_built_starter, monkeypatch):
    """The folder of a tiny starter that knows the weather, in the place of the one that ships."""
    monkeypatch.setenv("MEMESIFT_STARTER", str(_built_starter))
    return _built_starter


@pytest.fixture(scope="session")
@once_per_run
def recipe_file(tmp_path_factory, bert):
    from tests.support import tiny

    regions = tiny.detr_regions(tmp_path_factory.mktemp("detr"))
    return tiny.write_recipe(tmp_path_factory.mktemp("recipe") / "tiny.yaml", bert, regions)


@pytest.fixture(scope="session")
@once_per_run
def _trained_home(tmp_path_factory, data, recipe_file):
    folder = tmp_path_factory.mktemp("trained")
    with working_in(folder):
        files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
        run("train", *files, "--recipe", recipe_file, "--publish").ok()
    return folder


@pytest.fixture
def trained(_trained_home, tmp_path):
    """This test's own home, with a tiny version 1 live."""
    shutil.copytree(_trained_home, tmp_path / "home", copy_function=_link_archives, dirs_exist_ok=True)
    return _opened()


@pytest.fixture(scope="session")
@once_per_run
def _weak_home(tmp_path_factory, towers, _built_starter):
    from tests.support import tiny_fusion

    folder = tmp_path_factory.mktemp("weak")
    train = memes.write_set(folder / "train.jsonl", range(16), flipped=True)
    files = ["--train", train, "--val", memes.write_set(folder / "val.jsonl", range(100, 160))]
    with working_in(folder / "home", _built_starter):
        run(
            "train",
            *files,
            "--recipe",
            tiny_fusion.write_recipe(folder / "tiny.yaml", towers, pseudo_labels={"precision": 0.6}),
            "--publish",
        ).ok()
    return folder / "home"


@pytest.fixture
def weak(_weak_home, starter, tmp_path):
    """This test's own home, whose live version learnt from a few wrong labels. Its fixed set is true."""
    shutil.copytree(_weak_home, tmp_path / "home", dirs_exist_ok=True)
    return _opened()


def _opened():
    if Settings.load().database_url:
        run("data", "move").ok()
    return Home(Settings.load())


def _link_archives(source, target):
    return os.link(source, target) if source.endswith(".mar") else shutil.copy(source, target)
