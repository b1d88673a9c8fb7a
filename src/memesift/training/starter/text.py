"""Trains the adapters of the starter's text encoder, which is the first and longest step of the build."""

import hashlib
import logging
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.pretrained import load_frozen, load_tokenizer
from memesift.models.weights import State
from memesift.schema.meme import Example
from memesift.training.starter.adapters import trained_state
from memesift.training.starter.config import StarterConfig
from memesift.training.starter.corpus import corpus
from memesift.training.starter.tune import prepare, tune

log = logging.getLogger(__name__)

_MEASURED_SENTENCES = 64  # on which int8's scales are measured


def tuned_adapters(
    config: StarterConfig, labelled: Mapping[str, Sequence[Example]], work: Path, device: torch.device
) -> State:
    """`labelled` holds the examples of each source file. It resumes from any checkpoints in `work`."""
    settings = config.text_encoder
    encoder = HateEncoder(load_frozen(settings.base), load_tokenizer(settings.base))
    corpora = [corpus(config, number, labelled, encoder.count_tokens) for number in range(len(config.passes))]
    sample = random.Random(config.seed).choices(corpora[0], k=_MEASURED_SENTENCES)
    prepare(encoder, settings, config.seed, device, [each.text for each in sample])
    so_far = hashlib.sha256(f"{settings.model_dump_json()} {config.seed}".encode())
    for number, (its, sentences) in enumerate(zip(config.passes, corpora, strict=True), 1):
        log.info("In pass %d, the text encoder learns from %d sentences", number, len(sentences))
        so_far.update(f"{its.learning_rate} {sentences}".encode())
        checkpoint = work / f"tuning-{so_far.hexdigest()[:16]}.pt"
        tune(encoder, sentences, settings.batch_size, its.learning_rate, config.seed, checkpoint)
    return {name: tensor.half().cpu() for name, tensor in trained_state(encoder).items()}
