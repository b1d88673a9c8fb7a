"""Builds the starter as an unpacked archive: tune the text encoder, embed the prompts, fit the mix, write the card."""

import random
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from scipy.special import expit
from torch.nn.functional import normalize

from memesift import __version__
from memesift.decisions.copies import group_copies
from memesift.decisions.metrics import evaluate
from memesift.decisions.thresholds import count_scores
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.hub import pinned
from memesift.inputs.text import normalise
from memesift.models.devices import pick_device
from memesift.models.fusion import prior as priors
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Parts
from memesift.models.fusion.prior import Mix, Prior, PriorSettings
from memesift.models.fusion.towers import Towers
from memesift.models.weights import State
from memesift.registry.archive import write_card
from memesift.schema.card import STARTER, Calibration, DataFile, ModelCard, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.meme import PREPROCESSING, Example
from memesift.schema.recipes.fusion import FusionRecipe
from memesift.scoring.scorer import Scorer
from memesift.store.home import Home
from memesift.training.challenger import count_examples
from memesift.training.datasets import describe_file
from memesift.training.evaluate import evaluate_examples
from memesift.training.fusion.fit import extract
from memesift.training.starter.captions import captioned
from memesift.training.starter.config import StarterConfig, read_config
from memesift.training.starter.mix import fit_mix, held_out_logits
from memesift.training.starter.sentences import Frames, endless_contrasts
from memesift.training.starter.text import everyday_memes, tuned_adapters


class Data(NamedTuple):
    sentences: list[Example]
    validation: list[Example]
    captions: list[Example]
    memes: list[Example]
    files: list[DataFile]


def build(home: Home, config: StarterConfig, data_folder: Path, out: Path) -> ModelCard:
    """The home keeps checkpoints and features, so that a second run is short. `out` is touched only at the end."""
    work, device = home.runs / STARTER, pick_device(home.settings.device)
    frames, data = read_config(Frames, Path(config.frames)), _read(config, data_folder)
    everyday = everyday_memes([each.meme for each in data.captions], data.memes)
    adapters = tuned_adapters(config, frames, data.sentences, [meme.text for meme in everyday], work, device)

    towers = Towers(pinned(config.towers), device)
    prior = _unmixed_prior(config, towers, adapters, work / priors.FOLDER, device)
    recipe = FusionRecipe(name="fusion", seed=config.seed, towers=towers.source)
    model = Fusion(recipe, FusionEncoder(towers, prior, home.features))

    memes = [*data.memes, *_harmless_captions(frames, config.mix.harmless_captions, config.seed)]
    evidence, hateful = _evidence(model, prior, memes)
    share = config.mix.hateful_share
    mixes: dict[Parts, Mix] = {
        "both": fit_mix(evidence, hateful, share),
        "picture": fit_mix(evidence * [1, 0], hateful, share),
        "text": fit_mix(*_evidence(model, prior, data.validation), share),
    }
    prior.settings = prior.settings.model_copy(update={"mixes": mixes})

    real = slice(len(data.memes))
    held_out = expit(held_out_logits(evidence, hateful, group_copies([each.meme for each in memes]), share))[real]
    card = ModelCard(
        version=STARTER,
        parent=None,
        created=datetime.now(UTC),
        memesift=__version__,
        recipe=recipe,
        preprocessing=PREPROCESSING,
        encoder=model.encoder.identity,
        downloads=model.downloads,
        calibration=Calibration(),
        thresholds=Thresholds(),
        held_out=evaluate(held_out, hateful[real]),
        held_out_scores=count_scores(held_out, hateful[real]),
        files=data.files,
        counts=count_examples([*data.sentences, *data.memes, *data.validation]),
        checkpoints=[],
        validation=evaluate_examples(Scorer(model, Calibration(), Thresholds(), STARTER), data.validation),
        notes=config.notes,
    )
    out.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(out / priors.FOLDER, ignore_errors=True)
    model.save(out)
    write_card(out, card)
    return card


def _read(config: StarterConfig, folder: Path) -> Data:
    sets, files = {}, []
    for role, name in config.files:
        rows, examples = Rows(folder / name, Layout(), labelled=role != "captions"), []
        for row in rows:
            if isinstance(row, BadRow):
                raise BadInputError(str(row))
            examples.append(Example(row.meme, bool(row.hateful), "val" if role == "validation" else "train"))
        sets[role] = examples
        files.append(describe_file(rows, 0).model_copy(update={"name": name}))
    return Data(**sets, files=files)


def _unmixed_prior(config: StarterConfig, towers: Towers, adapters: State, folder: Path, device: torch.device) -> Prior:
    folder.mkdir(parents=True, exist_ok=True)
    prompts = {
        kind: normalize(torch.from_numpy(towers.texts(list(map(normalise, texts)))[:, 0])).contiguous()
        for kind, texts in (("hateful", config.prompts.hateful), ("harmless", config.prompts.harmless))
    }
    settings = PriorSettings(
        text_encoder=pinned(config.text_encoder.base),
        towers=towers.identity,
        sharpness=config.prompts.sharpness,
        mixes={},
    )
    save_file(adapters, folder / priors.ADAPTERS)
    save_file(prompts, folder / priors.PROMPTS)
    (folder / priors.SETTINGS).write_text(settings.model_dump_json())
    return Prior(folder, towers.identity, device)


def _harmless_captions(frames: Frames, count: int, seed: int) -> list[Example]:
    """The picture tower reads, and takes a group's name for a sign of hate. These teach the mix to allow for that."""
    draw = random.Random(seed)
    harmless = (each for each in endless_contrasts(frames, [], draw) if not each.hateful)
    return [Example(captioned(each.text, draw), False) for each in islice(harmless, count)]


def _evidence(
    model: Fusion, prior: Prior, examples: Sequence[Example]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Of each meme's picture, and of the worst window of its text."""
    pairings = extract(model, [example.meme for example in examples])
    evidence = [np.array(list(map(prior.evidence, each)), dtype=float).max(axis=0) for each in pairings]
    return np.nan_to_num(evidence), np.array([example.hateful for example in examples])
