"""Builds the starter as an unpacked archive: the text encoder, the prompts, the mixes and the card."""

import logging
import random
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import numpy as np
import torch

from memesift import __version__
from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.hub import pinned
from memesift.inputs.text import normalise
from memesift.models.cache import MemoryCache
from memesift.models.devices import native_precisions, pick_device
from memesift.models.engine import Engine
from memesift.models.fusion import prior as priors
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.prior import Mix, Prior, PriorSettings
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.fusion.towers import Towers
from memesift.models.protocol import fast_precisions
from memesift.models.similarity import unit
from memesift.models.weights import State
from memesift.registry.archive import read_card, write_card
from memesift.schema.card import STARTER, Calibration, DataFile, ModelCard, Precision, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Split
from memesift.scoring.scorer import Scorer, effective_precision
from memesift.stats.logistic import fit_logistic
from memesift.stats.metrics import evaluate
from memesift.stats.thresholds import count_scores
from memesift.training.challenger import count_examples
from memesift.training.datasets import describe_file
from memesift.training.evaluate import evaluate_examples, score_all
from memesift.training.fidelity import check_precisions
from memesift.training.fusion.fit import extract
from memesift.training.starter.captions import captioned
from memesift.training.starter.config import StarterConfig
from memesift.training.starter.early_exit import fit_early_exits
from memesift.training.starter.rules import TUNED_POLICIES, tune_rules
from memesift.training.starter.scales import measure_scales
from memesift.training.starter.text import tuned_adapters

log = logging.getLogger(__name__)

_DRAWN_MEMES = 64  # on which int8's scales are measured
_COMPARED_MEMES = 250  # in every precision


def build(home: Home, config: StarterConfig, data_folder: Path, out: Path) -> ModelCard:
    """The home keeps checkpoints and features, so that a second run is short. `out` is touched only at the end."""
    device, draw = pick_device(home.settings.device), random.Random(config.seed)
    names = [*config.source_files, *config.validation]
    files = {name: Rows(data_folder / name, Layout(), labelled=True) for name in [*names, *config.checks]}
    labelled = {name: _examples(files[name], "train") for name in config.source_files}
    measured = {name: _examples(files[name], "val") for name in [*config.validation, *config.checks]}
    validation = [each for name in config.validation for each in measured[name]]
    checks = [each for name in config.checks for each in measured[name]]
    adapters = tuned_adapters(config, labelled, home.runs / STARTER, device)

    towers, engine = Towers(pinned(config.towers)), Engine(device)
    prior = _prior(config, towers, adapters, engine)
    drawn = [captioned(each.meme.text, draw) for each in draw.choices(validation, k=_DRAWN_MEMES)]
    prior.scales = measure_scales(towers, prior, drawn)
    recipe = FusionRecipe(name="fusion", seed=config.seed, towers=towers.source)
    model = Fusion(recipe, FusionEncoder(towers, prior, home.features, engine))
    model = model.at([*fast_precisions(model, home.settings.precision), "fp32"][0])  # as it will serve
    prior.settings.mixes["text"] = _fit_text_mix(model, validation, config.mix.hateful_sentences)

    scorer = Scorer(model, Calibration(), Thresholds(), STARTER)
    scores = np.array([each.calibrated for each in score_all(scorer, [each.meme for each in checks], "Checking")])
    hateful = np.array([each.violates for each in checks])
    card = ModelCard(
        version=STARTER,
        parent=None,
        created=datetime.now(UTC),
        memesift=__version__,
        recipe=recipe,
        preprocessing=model.preprocessing,
        encoder=model.encoder.identity,
        downloads=model.downloads,
        calibration=Calibration(),
        thresholds=Thresholds(),
        held_out=evaluate(scores, hateful),
        held_out_scores=count_scores(scores, hateful),
        files=[_describe(name, files[name], len((labelled | measured)[name])) for name in names],
        counts=count_examples([each for examples in (*labelled.values(), validation) for each in examples]),
        checkpoints=[],
        validation=evaluate_examples(scorer, validation),
        fidelity=check_precisions(
            scorer, draw.sample(checks, min(len(checks), _COMPARED_MEMES)), _checkable(model), every=True
        ),
        learnt_in=model.engine.precision,
        languages=config.languages,
        notes=config.notes,
    )
    probes = scorer.probes(card.fidelity)
    out.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(out / priors.FOLDER, ignore_errors=True)
    model.save(out)
    probes.write(out)
    write_card(out, card)
    (out / TUNED_POLICIES).unlink(missing_ok=True)
    if config.rules:
        tune_rules(model, config.rules, data_folder, out)
    fit_early_exits(_load(home, out), config.rules, validation, checks, data_folder, out)
    return read_card(out)


def build_rules(home: Home, config: StarterConfig, data_folder: Path, out: Path) -> None:
    """Replaces only the weights for written rules and the early exits, in the starter that is already in `out`."""
    if not config.rules:
        raise BadInputError("The config has no section `rules`.")
    tune_rules(_load(home, out), config.rules, data_folder, out)
    validation, checks = (
        [each for name in names for each in _examples(Rows(data_folder / name, Layout(), labelled=True), "val")]
        for names in (config.validation, config.checks)
    )
    fit_early_exits(_load(home, out), config.rules, validation, checks, data_folder, out)


def _load(home: Home, folder: Path) -> Fusion:
    """Loads the starter from its folder, in the precision in which it will serve."""
    card, device = read_card(folder), pick_device(home.settings.device)
    model = Fusion.load(folder, cast(FusionRecipe, card.recipe), card.preprocessing, home.features, device)
    return model.at(effective_precision(model, card.fidelity, home.settings))


def _checkable(model: Fusion) -> list[Precision]:
    """Returns the precisions to check. A CPU emulates half precision, as the starter serves on all kinds of machine."""
    device = model.engine.device
    halves = ("fp16", "bf16") if device.type == "cpu" else ()
    return [each for each in model.FASTEST_FIRST if each in (*halves, *native_precisions(device))]


def _examples(rows: Rows, split: Split) -> list[Example]:
    """Returns the file's examples without its bad rows, of which the public files have a few."""
    examples = []
    for row in rows:
        if isinstance(row, BadRow):
            log.warning("%s It is left out.", row)
        else:
            examples.append(Example(row.meme, bool(row.violates), split))
    return examples


def _describe(name: str, rows: Rows, used: int) -> DataFile:
    return describe_file(rows, len(rows) - used).model_copy(update={"name": name})


def _prior(config: StarterConfig, towers: Towers, adapters: State, engine: Engine) -> Prior:
    """Returns the prior without its int8 scales and its mix for a text alone, which are measured on it afterwards."""
    encoder, prompts = FusionEncoder(towers, None, MemoryCache(), engine), config.prompts
    directions = {
        kind: torch.from_numpy(unit(np.stack(encoder.texts(list(map(normalise, prompts.filled(templates)))))))
        for kind, templates in (("hateful", prompts.hateful), ("harmless", prompts.harmless))
    }
    settings = PriorSettings(
        text_encoder=pinned(config.text_encoder.base),
        text_steps=["name_emoji", "respell"],
        languages=config.languages,
        towers=towers.identity,
        sharpness=prompts.sharpness,
        mixes={"picture": config.mix.picture, "both": config.mix.both},
    )
    return Prior(settings, adapters, directions, {}, towers.identity)


def _fit_text_mix(model: Fusion, sentences: Sequence[Example], hateful_share: float) -> Mix:
    """Fits the mix for a text alone, so that its output is a probability in traffic with this share of hate."""
    pairings = extract(model, [each.meme for each in sentences])
    logits = np.array([[max(each.hate[0] for each in windows if each.hate is not None)] for windows in pairings])
    hateful = np.array([each.violates for each in sentences])
    shares = np.where(hateful, hateful_share / hateful.mean(), (1 - hateful_share) / (~hateful).mean())
    weight, bias = fit_logistic(logits, hateful, shares, np.zeros(2), np.array([1, 0.01])).round(4)
    return Mix(text=weight, bias=bias)
