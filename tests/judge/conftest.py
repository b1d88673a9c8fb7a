import shutil

import pytest

from memesift.home import Home
from memesift.schema.settings import Settings
from tests.support.homes import copying_the_tables
from tests.support.traffic import told
from tests.support.trust import earn_trust

_SETTINGS = {"judge_model": "fake", "judge_per_day": 10**6, "sample_rate": 0}


@pytest.fixture(scope="session")
def earned_folder(tmp_path_factory):
    with copying_the_tables():
        home = Home(Settings.load(home=tmp_path_factory.mktemp("earned"), **_SETTINGS))
    earn_trust(home)
    told(home)
    home.close()
    return home.settings.home


@pytest.fixture
def earned(earned_folder, tmp_path):
    """A home whose judge has just earned both of its answers under `hate`."""
    return Home(Settings.load(home=shutil.copytree(earned_folder, tmp_path / "earned"), **_SETTINGS))


@pytest.fixture
def trusted(earned):
    """The same home, after an admin has let the judge settle reviews."""
    earned.judge_trust.start("hate")
    return earned
