"""The training loop. An update depends only on the seed and its number, so resuming changes nothing."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy
from transformers import get_scheduler

from memesift.decisions.metrics import auroc
from memesift.models.visualbert import VisualBert, log_odds, passes
from memesift.schema.card import Checkpoint
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes.visualbert import Schedule
from memesift.scoring.progress import track
from memesift.training.visualbert.checkpoints import Checkpoints

log = logging.getLogger(__name__)


def fit(model: VisualBert, train: Sequence[Example], holdout: Sequence[Example], folder: Path) -> list[Checkpoint]:
    """Leaves `model` with the weights that had the best AUROC on `holdout`. Resumes from `folder` if it can."""
    schedule, seed = model.recipe.training, model.recipe.seed
    accelerator = _accelerator(schedule, model.engine.device)
    optimizer = _optimizer(model.network, schedule)
    rates = get_scheduler(schedule.decay, optimizer, schedule.warmup_updates, schedule.updates)
    model.network, optimizer = accelerator.prepare(model.network, optimizer)
    accelerator.register_for_checkpointing(rates)
    checkpoints = Checkpoints(folder, accelerator, model.network)
    if done := checkpoints.resume():
        log.info("Resuming after update %d of %d", done, schedule.updates)

    losses = []
    batches = enumerate(islice(_batches(train, schedule.batch_size, seed), done, schedule.updates), done + 1)
    for update, batch in track(batches, "Training", schedule.updates, done):
        torch.manual_seed(int(np.random.SeedSequence([seed, update]).generate_state(1)[0]))  # for dropout
        losses.append(_accumulate_gradients(model, accelerator, batch))
        accelerator.clip_grad_norm_(model.network.parameters(), schedule.max_gradient_norm)
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
        if update % schedule.checkpoint_every == 0 or update == schedule.updates:
            checkpoint = Checkpoint(update=update, loss=fmean(losses), holdout_auroc=_auroc(model, holdout))
            checkpoints.save(checkpoint)
            log.info("Update %d: loss %.4f, held-out AUROC %.4f", update, checkpoint.loss, checkpoint.holdout_auroc)
            losses.clear()

    checkpoints.restore_best()
    log.info("Keeping the weights of update %d", checkpoints.best.update)
    model.network = accelerator.unwrap_model(model.network, keep_fp32_wrapper=False)
    return checkpoints.history


def _accelerator(schedule: Schedule, device: torch.device) -> Accelerator:
    on_cpu, precision = device.type == "cpu", schedule.precision
    if precision == "auto":
        precision = "fp32" if on_cpu else "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if precision == "fp16" and on_cpu:
        raise BadInputError("training.precision is fp16, which needs CUDA. Use auto, fp32 or bf16.")
    AcceleratorState._reset_state(reset_partial_state=True)  # process-wide, and an earlier run may have differed
    return Accelerator(cpu=on_cpu, mixed_precision="no" if precision == "fp32" else precision)


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.AdamW:
    """Matrices decay; biases and norms do not."""
    groups = [
        {"params": [each for each in network.parameters() if each.dim() >= 2], "weight_decay": schedule.weight_decay},
        {"params": [each for each in network.parameters() if each.dim() < 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)


def _batches(examples: Sequence[Example], size: int, seed: int) -> Iterator[list[Example]]:
    """Full batches without end, from one shuffled epoch after another."""
    order = chain.from_iterable(np.random.default_rng([seed, epoch]).permutation(len(examples)) for epoch in count())
    while True:
        yield [examples[index] for index in islice(order, size)]


def _accumulate_gradients(model: VisualBert, accelerator: Accelerator, batch: Sequence[Example]) -> float:
    """Returns the batch's mean loss. A meme weighs the same however the batch divides."""
    memes = [_worst_view(model, example.meme) for example in batch]
    model.network.train()
    total = 0.0
    for indices in passes(memes, model.recipe.training.micro_batch_size):
        logits = model.network(**model.inputs([memes[index] for index in indices])).logits
        labels = torch.tensor([int(batch[index].hateful) for index in indices], device=logits.device)
        weights = [model.recipe.pseudo_labels.weight if batch[index].is_pseudo else 1.0 for index in indices]
        losses = cross_entropy(logits, labels, reduction="none")
        loss = (losses * losses.new_tensor(weights)).sum() / len(batch)
        accelerator.backward(loss)
        total += loss.item()
    if not math.isfinite(total):
        raise ModelError("Training diverged: the loss is not finite. Lower training.learning_rate.")
    return total


def _worst_view(model: VisualBert, meme: Meme) -> Meme:
    """It alone decides the score, so it alone is taught. The other frames of a hateful animation may be harmless."""
    views = model.views(meme)
    return views[_logits(model, views).argmax()] if len(views) > 1 else meme


def _auroc(model: VisualBert, examples: Sequence[Example]) -> float:
    logits = _logits(model, [_worst_view(model, each.meme) for each in examples])
    return auroc(logits, np.array([each.hateful for each in examples]))


@torch.no_grad()
def _logits(model: VisualBert, memes: Sequence[Meme]) -> NDArray[np.float64]:
    model.network.eval()
    logits = np.empty(len(memes))
    for rows in passes(memes, model.recipe.training.micro_batch_size):
        logits[rows] = log_odds(model.network, model.inputs([memes[row] for row in rows]))
    return logits
