import base64

import pytest

from tests.support import memes, tiny_fusion
from tests.support.commands import run
from tests.support.service import serving


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_empty_home_serves_the_starter_until_it_has_a_model_of_its_own(
    device, starter, towers, data, tmp_path, monkeypatch
):
    monkeypatch.setenv("MEMESIFT_DEVICE", device)
    monkeypatch.setenv("MEMESIFT_REVIEW_NO_TEXT", "true")
    monkeypatch.setenv("MEMESIFT_BLOCK_THRESHOLD", "0.5")
    (tmp_path / "meme.png").write_bytes(memes.picture(301))

    def scored_with_no_server():
        return run("score", tmp_path / "meme.png", "--text", memes.caption(301), "--json").json()["score"]

    with serving(tmp_path / "serve.log") as service:
        service.wait_for_version("starter")
        bare = service.http.post("/v1/classify", json={"image": base64.b64encode(memes.picture(300)).decode()}).json()
        verdicts = [service.classify(seed).json() for seed in (300, 301, 302)]
        assert [each["decision"] for each in verdicts] == ["allow", "block", "allow"]
        assert (bare["hateful"], bare["decision"], bare["warnings"]) == (False, "review", ["no_text"])
        assert (service.metric("no_text_share"), service.metric("live_version")) == (0.25, 0)
        assert verdicts[1]["score"] == pytest.approx(scored_with_no_server(), abs=1e-5)

        files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
        run("train", *files, "--recipe", tiny_fusion.write_recipe(tmp_path / "tiny.yaml", towers), "--publish").ok()
        service.wait_for_version("1")
        assert service.classify(301).json()["score"] == pytest.approx(scored_with_no_server(), abs=1e-5)
