import json
import zipfile

import pytest
import torch

from memesift.models.cache import MemoryCache
from memesift.registry.archive import unpacked
from memesift.registry.model_store import archive_path
from memesift.schema.errors import ModelError
from memesift.scoring.scorer import Scorer


def test_an_archive_holds_the_documented_files_and_no_pickle(trained):
    with zipfile.ZipFile(archive_path(trained, "1")) as archive:
        assert set(archive.namelist()) == {
            "MAR-INF/MANIFEST.json",
            "memesift_handler.py",
            "card.json",
            "probes.json",
            "encoder/config.json",
            "encoder/model.safetensors",
            *(
                f"head/{name}"
                for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
            ),
        }
        assert json.loads(archive.read("card.json")) == trained.versions.get().card.model_dump(mode="json")


def test_an_archive_that_has_changed_is_not_loaded(trained):
    path = archive_path(trained, "1")
    path.unlink()
    with pytest.raises(ModelError, match="missing"):
        Scorer.from_home(trained)
    path.write_bytes(b"PK")
    with pytest.raises(ModelError, match="not as it was written"):
        Scorer.from_home(trained)


@pytest.mark.parametrize("field", ["format", "preprocessing"])
def test_an_archive_from_a_newer_release_is_refused(trained, field):
    with unpacked(archive_path(trained, "1")) as folder:
        (folder / "card.json").write_text(json.dumps(json.loads((folder / "card.json").read_text()) | {field: 99}))
        with pytest.raises(ModelError, match=f"{field} 99"):
            Scorer.from_folder(folder, trained.settings, MemoryCache(), torch.device("cpu"))
