"""The starter's first and longest step: its text encoder's adapters."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.pretrained import load_frozen, load_tokenizer
from memesift.models.weights import State
from memesift.schema.meme import Example
from memesift.training.starter.config import StarterConfig
from memesift.training.starter.corpus import corpus
from memesift.training.starter.tune import tune

log = logging.getLogger(__name__)


def tuned_adapters(
    config: StarterConfig, labelled: Sequence[Sequence[Example]], work: Path, device: torch.device
) -> State:
    """`labelled` holds the examples of each source. A run that `work` has a checkpoint of goes on from there."""
    settings = config.text_encoder
    encoder = HateEncoder(load_frozen(settings.base), load_tokenizer(settings.base))
    sentences = corpus(config, labelled, encoder.count_tokens)
    log.info("The text encoder learns from %d sentences", len(sentences))
    run = hashlib.sha256(f"{settings.model_dump_json()} {config.seed} {sentences}".encode()).hexdigest()
    return tune(encoder, sentences, settings, config.seed, work / f"tuning-{run[:16]}.pt", device)
