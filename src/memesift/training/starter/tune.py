"""Tunes the text encoder's adapters: one pass over the sentences, which resumes after a kill."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_scheduler

from memesift.models.devices import native_precisions
from memesift.models.engine.int8 import measuring_scales
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.scoring.progress import track
from memesift.store.blobs import atomic_write
from memesift.training.starter.adapters import add_adapters, trained_state
from memesift.training.starter.config import Tuning
from memesift.training.starter.frozen import FrozenInt8Linear
from memesift.training.starter.sentences import Sentence

log = logging.getLogger(__name__)

_CHECKPOINT_EVERY = 50
_SMOOTHING = 0.03  # keeps logits from growing without end on made sentences, which are easy


def prepare(encoder: HateEncoder, settings: Tuning, seed: int, device: torch.device, sample: Sequence[str]) -> None:
    """Adds the adapters, and runs the frozen layers in the fastest precision that this CPU has.

    `sample` holds some texts on which to measure int8's scales. The encoder stays in evaluation mode, as so few passes
    need no dropout, which costs a fifth more.
    """
    add_adapters(encoder, settings.layers, settings.rank, seed)
    encoder.network.set_attn_implementation("eager")  # on a CPU, the fused kernel's backward pass is ten times slower
    network = encoder.to(device).network
    linears = {name: each for name, each in network.named_modules() if isinstance(each, nn.Linear)}
    frozen = {name: linear for name, linear in linears.items() if not linear.weight.requires_grad}
    if "bf16" in native_precisions(device):
        for linear in frozen.values():  # so that they are rounded once, and not at every step
            linear.bfloat16()
    elif "int8" in native_precisions(device):
        with torch.no_grad(), measuring_scales(network) as scales:
            for text in sample:
                encoder([text])
        for name, linear in frozen.items():
            if name in scales:
                network.set_submodule(name, FrozenInt8Linear(linear, scales[name]))


def tune(
    encoder: HateEncoder, sentences: Sequence[Sentence], batch_size: int, rate: float, seed: int, checkpoint: Path
) -> None:
    weights = [each for each in encoder.parameters() if each.requires_grad]
    device, batches = weights[0].device, _batches(encoder, sentences, batch_size, random.Random(seed))
    optimizer = torch.optim.AdamW(weights, lr=rate, fused=True)
    rates = get_scheduler("linear", optimizer, len(batches) // 20, len(batches))
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, weight in trained_state(encoder).items():
            weight.copy_(saved["weights"][name])
        optimizer.load_state_dict(saved["optimizer"])
        rates.load_state_dict(saved["rates"])

    losses = []
    for batch in track(batches[rates.last_epoch :], "Tuning the text encoder", len(batches), rates.last_epoch):
        with torch.autocast(device.type, torch.bfloat16, enabled="bf16" in native_precisions(device)):
            logits = encoder([each.text for each in batch])[:, 0].float()
        targets = logits.new_tensor([1 - _SMOOTHING if each.hateful else _SMOOTHING for each in batch])
        loss = binary_cross_entropy_with_logits(logits, targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if rates.last_epoch % _CHECKPOINT_EVERY == 0 or rates.last_epoch == len(batches):
            log.info("Update %d of %d: loss %.4f", rates.last_epoch, len(batches), fmean(losses))
            losses.clear()
            state = {"optimizer": optimizer.state_dict(), "rates": rates.state_dict()}
            with atomic_write(checkpoint) as aside:
                torch.save(state | {"weights": trained_state(encoder)}, aside)


def _batches(
    encoder: HateEncoder, sentences: Sequence[Sentence], size: int, draw: random.Random
) -> list[list[Sentence]]:
    """Returns shuffled batches of sentences of similar length, to save padding."""
    ordered = sorted(draw.sample(sentences, len(sentences)), key=lambda each: encoder.count_tokens(each.text))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    return draw.sample(batches, len(batches))
