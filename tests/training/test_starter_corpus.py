import random
from itertools import islice

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.config_files import read_config
from memesift.inputs.text import normalise
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.training.starter.config import Pass, Source, StarterConfig
from memesift.training.starter.corpus import corpus, roughen
from memesift.training.starter.disguises import DISGUISES
from memesift.training.starter.sentences import Frames, choose, endless_contrasts, fill
from tests.training.test_starter import ROOT

CONFIG = read_config(StarterConfig, ROOT / "training/starter/starter.yaml")
TAUGHT = sorted(ROOT.glob("training/starter/frames/*.yaml"))
CHECKS = sorted(ROOT.glob("benchmarks/starter_checks/*.yaml"))
TEXTS = st.text(min_size=1).map(normalise).filter(bool)


@pytest.mark.parametrize(
    ("target", "sentences"),
    [
        (["los gatos", "un gato"], {"los gatos son lentos, como un gato", "los gatos son muy lentos, como un gato"}),
        (["las gatas", "una", "f"], {"las gatas son lentas, como una", "las gatas son muy lentas, como una"}),
    ],
)
def test_a_frame_takes_its_targets_forms_and_gender_and_one_of_each_choice(target, sentences):
    frame = "{0} son (muy|) lent<os|as>, como {1}"
    assert {fill(frame, target, random.Random(seed)) for seed in range(20)} == sentences


def test_a_target_that_lacks_a_form_is_named(tmp_path):
    fields = yaml.safe_load(TAUGHT[0].read_bytes()) | {"complaints": ["{0} and {1}"], "others": [["otters", "f"]]}
    (tmp_path / "frames.yaml").write_text(yaml.safe_dump(fields))
    with pytest.raises(BadInputError, match="otters"):
        read_config(Frames, tmp_path / "frames.yaml")


@pytest.mark.parametrize("path", [*TAUGHT, *CHECKS], ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_file_of_frames_makes_sentences_with_no_markup_left(path):
    made = list(islice(endless_contrasts(read_config(Frames, path), [], random.Random(0)), 400))
    assert [each.text for each in made if set(each.text) & set("{}<>|")] == []
    assert 0.35 < sum(each.hateful for each in made) / len(made) < 0.55


def test_the_shipped_starter_is_fitted_on_none_of_the_sets_that_are_not_cleared():
    fitted_on = {name.partition("/")[0] for name in (*CONFIG.source_files, *CONFIG.validation)}
    assert fitted_on == {"dynahate", "measuring-hate", "hatemoji", "edos", "gahd", "cold"}


@pytest.mark.slow
def test_no_frame_that_checks_the_starter_is_one_that_it_learnt_from():
    draw = random.Random(0)

    def frames(paths):
        sections = ("complaints", "denials", "mentions", "objections", "endorsements", "everyday")
        files = [read_config(Frames, path) for path in paths]
        written = [frame for file in files for section in sections for frame in getattr(file, section)]
        return {
            normalise(choose(frame, draw)).rstrip(".") for frame in written for _ in range(1 + 5 * frame.count("|"))
        }

    assert not frames(CHECKS) & frames(TAUGHT)


@given(TEXTS, st.sampled_from(list(DISGUISES)), st.integers(0, 200))
def test_no_disguise_or_roughening_empties_a_text(text, disguise, seed):
    assert disguise(text, random.Random(seed)).strip()
    assert roughen(text, ["a caption"], random.Random(seed))


def test_a_disguise_is_as_common_in_one_class_as_in_the_other():
    plain = "the cat sees the weather"
    examples = [Example(Meme(None, plain, plain), number % 2 == 0) for number in range(4000)]
    only_these = Pass(sources=[Source(file="these", language="en")], frames=[], learning_rate=1)
    config = CONFIG.model_copy(update={"passes": [only_these]})
    disguised = [each.hateful for each in corpus(config, 0, {"these": examples}, lambda _: 1) if each.text != plain]
    assert len(disguised) / len(examples) == pytest.approx(CONFIG.text_encoder.disguised, abs=0.03)
    assert sum(disguised) / len(disguised) == pytest.approx(0.5, abs=0.04)
