"""Builds the starter as an unpacked archive: the text encoder, the prompts, the probe, the mix and the card."""

import random
import shutil
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from memesift import __version__
from memesift.decisions.copies import group_copies
from memesift.decisions.metrics import evaluate
from memesift.decisions.thresholds import count_scores
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.hub import pinned
from memesift.inputs.text import normalise
from memesift.models.cache import Features, MemoryCache
from memesift.models.devices import native_precisions, pick_device
from memesift.models.engine import Engine
from memesift.models.fusion import prior as priors
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import unit
from memesift.models.fusion.prior import Prior, PriorSettings
from memesift.models.fusion.towers import Towers
from memesift.models.weights import State
from memesift.registry.archive import write_card
from memesift.schema.card import STARTER, Calibration, DataFile, ModelCard, Precision, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.meme import PREPROCESSING, Example, Meme
from memesift.schema.recipes.fusion import FusionRecipe
from memesift.scoring.scorer import Scorer
from memesift.store.home import Home
from memesift.training.challenger import count_examples
from memesift.training.datasets import describe_file
from memesift.training.evaluate import evaluate_examples
from memesift.training.fidelity import check_precisions
from memesift.training.fusion.fit import extract
from memesift.training.recipe_files import read_config
from memesift.training.starter.captions import captioned
from memesift.training.starter.config import Mixing, StarterConfig
from memesift.training.starter.corpus import everyday_memes
from memesift.training.starter.mix import fit_mix, fit_mixes, fit_probe, held_out_logits
from memesift.training.starter.scales import measure_scales
from memesift.training.starter.sentences import Frames, endless_contrasts
from memesift.training.starter.text import tuned_adapters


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
    everyday = everyday_memes([each.meme for each in data.captions], data.memes, frames)
    adapters = tuned_adapters(
        config, frames, data.sentences, [meme.text for meme in everyday if meme.text], work, device
    )

    towers, engine = Towers(pinned(config.towers)), Engine(device)
    prior = _unfitted_prior(config, towers, adapters, engine)
    prior.scales = measure_scales(towers, prior, [each.meme for each in data.memes], config.seed)
    recipe = FusionRecipe(name="fusion", seed=config.seed, towers=towers.source)
    model = Fusion(recipe, FusionEncoder(towers, prior, home.features, engine))
    memes = [*data.memes, *_harmless_captions(frames, config.mix.harmless_captions, config.seed)]
    probed = _fit_probe(model, prior, memes, everyday, config.mix)
    held_out = expit(_fit_mixes(model, prior, memes, probed, data.validation, config.mix))[: len(data.memes)]
    hateful = np.array([example.hateful for example in data.memes])
    scorer = Scorer(model, Calibration(), Thresholds(), STARTER)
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
        held_out=evaluate(held_out, hateful),
        held_out_scores=count_scores(held_out, hateful),
        files=data.files,
        counts=count_examples([*data.sentences, *data.memes, *data.validation]),
        checkpoints=[],
        validation=evaluate_examples(scorer, data.validation),
        fidelity=check_precisions(scorer, data.memes, _checkable(model), every=True),
        notes=config.notes,
    )
    probes = scorer.probes(card.fidelity)
    out.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(out / priors.FOLDER, ignore_errors=True)
    model.save(out)
    probes.write(out)
    write_card(out, card)
    return card


def _checkable(model: Fusion) -> list[Precision]:
    """The starter serves on every kind of machine, and a CPU can round as half precision does."""
    device = model.engine.device
    halves = ("fp16", "bf16") if device.type == "cpu" else ()
    return [each for each in model.FASTEST_FIRST if each in (*halves, *native_precisions(device))]


def _read(config: StarterConfig, folder: Path) -> Data:
    sets, files = {}, []
    for role, name in config.files:
        rows, examples = Rows(folder / name, Layout(), labelled=role != "captions"), []
        for row in rows:
            if isinstance(row, BadRow):
                raise BadInputError(str(row))
            if role == "memes" and not row.meme.picture:
                raise BadInputError(f"{rows.path}:{row.line}: The memes that the mix is fitted on each need a picture.")
            examples.append(Example(row.meme, bool(row.hateful), "val" if role == "validation" else "train"))
        sets[role] = examples
        files.append(describe_file(rows, 0).model_copy(update={"name": name}))
    return Data(**sets, files=files)


def _unfitted_prior(config: StarterConfig, towers: Towers, adapters: State, engine: Engine) -> Prior:
    encoder = FusionEncoder(towers, None, MemoryCache(), engine)
    directions = {
        kind: torch.from_numpy(unit(np.stack(encoder.texts(list(map(normalise, prompts))))))
        for kind, prompts in (("hateful", config.prompts.hateful), ("harmless", config.prompts.harmless))
    }
    directions["probe"] = torch.zeros_like(directions["hateful"][:1])
    base, sharpness = pinned(config.text_encoder.base), config.prompts.sharpness
    settings = PriorSettings(text_encoder=base, towers=towers.identity, sharpness=sharpness, mixes={})
    return Prior(settings, adapters, directions, {}, towers.identity)


def _harmless_captions(frames: Frames, count: int, seed: int) -> list[Example]:
    """The picture tower reads, and takes a group's name for a sign of hate. These teach the mix to allow for that."""
    draw = random.Random(seed)
    harmless = (each for each in endless_contrasts(frames, [], draw) if not each.hateful)
    return [Example(captioned(each.text, draw), False) for each in islice(harmless, count)]


def _fit_probe(
    model: Fusion, prior: Prior, labelled: Sequence[Example], everyday: Sequence[Meme], settings: Mixing
) -> Features:
    """Gives the prior its probe, and returns the labelled memes' held-out values.

    With the labelled memes alone, it would take any politician's face for a sign of hate.
    """
    memes = [replace(meme, text="") for meme in (*(each.meme for each in labelled), *everyday) if meme.picture]
    embeddings = unit(np.stack([each.picture for [each] in extract(model, memes) if each.picture is not None]))
    hateful, shares = np.zeros(len(memes), bool), np.full(len(memes), settings.everyday_weight, np.float32)
    hateful[: len(labelled)], shares[: len(labelled)] = [each.hateful for each in labelled], 1
    probe, held_out = fit_probe(embeddings, hateful, group_copies(memes), shares, settings.probe_penalty)
    prior.directions["probe"] = torch.from_numpy(probe[None])
    return held_out[: len(labelled)]


def _fit_mixes(
    model: Fusion,
    prior: Prior,
    memes: Sequence[Example],
    probed: Features,
    sentences: Sequence[Example],
    settings: Mixing,
) -> NDArray[np.float64]:
    """Gives the prior its mixes, and returns the memes' held-out logits."""

    def read(examples: Sequence[Example]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        pairings = extract(model, [example.meme for example in examples])
        of_the_worst_window = np.array([prior.evidence(each).max(axis=0) for each in pairings])
        return of_the_worst_window, np.array([example.hateful for example in examples])

    text, (evidence, hateful) = fit_mix(*read(sentences), settings.hateful_sentences), read(memes)
    evidence[:, 1] = probed
    prior.settings.mixes = fit_mixes(evidence, hateful, text, settings.hateful_memes)
    return held_out_logits(evidence, hateful, group_copies([each.meme for each in memes]), text, settings.hateful_memes)
