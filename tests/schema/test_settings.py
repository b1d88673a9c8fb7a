import pytest

from memesift.schema.errors import BadInputError
from memesift.schema.settings import Settings


@pytest.fixture
def toml(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home/memesift.toml"


def test_flags_outrank_variables_which_outrank_the_file(toml, monkeypatch):
    toml.write_text("format = 1\nport = 1\ngrpc_port = 1\nworkers = 3")
    monkeypatch.setenv("MEMESIFT_PORT", "2")
    monkeypatch.setenv("MEMESIFT_GRPC_PORT", "2")
    settings = Settings.load(port=0, grpc_port=None)
    assert (settings.port, settings.grpc_port, settings.workers) == (0, 2, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("prot = 1", "prot: Extra"),
        ("candidate_high = 99.5", "candidate_high"),
        ("port =", "TOML"),
        ("format = 2", "format"),
        ("database_url = 'mysql://db/memes'", "like postgresql://"),
        ("storage_url = 's3://memes'", "needs database_url"),
        ("storage_url = 'https://s3.example/memes'", "AWS_ENDPOINT_URL"),
        ("judge_url = 'http://localhost:11434/v1'", "needs judge_model"),
        ("judge_url = 'localhost:11434'\njudge_model = 'm'", "like http://localhost"),
        ("judge_url = 'https://me:secret@judge.example/v1'\njudge_model = 'm'", "goes in judge_key"),
        ("judge_key = 'Bearer secret'", "the key alone"),
        ("reviews_per_day = 100", "needs memes_per_day"),
        ("reviews_per_day = 1\nmemes_per_day = 9\nreview_threshold = 0.5", "keep one"),
        ("review_threshold = 0.9\nblock_threshold = 0.8", "must not be above"),
    ],
)
def test_a_mistake_in_the_file_is_named(toml, content, cause):
    toml.write_text(content)
    with pytest.raises(BadInputError, match=cause):
        Settings.load()


def test_a_pasted_judge_is_tidied_and_its_key_is_never_shown():
    settings = Settings.load(judge_url=" HTTP://vlm:8001/v1/chat/completions/", judge_model="m\n", judge_key="sk-1\n")
    assert (settings.judge_url, settings.judge_model) == ("http://vlm:8001/v1", "m")
    assert settings.judge_key.get_secret_value() == "sk-1"
    assert "sk-1" not in f"{settings} {settings.model_dump_json()}"


def test_a_worker_gets_the_same_settings_through_its_environment(monkeypatch):
    urls = {"database_url": "postgres+psycopg://a:b@db/c\n", "storage_url": "S3://d/E/"}
    settings = Settings.load(candidate_low=1e-5, allow_pickle=True, threads=3, **urls)
    assert (settings.database_url.get_secret_value(), settings.storage_url) == ("postgresql://a:b@db/c", "s3://d/E")
    for name, value in settings.as_environment().items():
        monkeypatch.setenv(name, value)
    assert Settings.load() == settings
