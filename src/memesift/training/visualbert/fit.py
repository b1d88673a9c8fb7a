"""The training loop. An update depends only on the seed and its number, so resuming changes nothing."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, count, islice
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from accelerate import Accelerator, DistributedType
from accelerate.state import AcceleratorState
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy
from transformers import get_scheduler

from memesift.models.visualbert.model import VisualBert, log_odds, passes
from memesift.models.visualbert.recipe import Schedule
from memesift.schema.card import Checkpoint
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import Example, Meme
from memesift.scoring.progress import track
from memesift.stats.metrics import auroc
from memesift.training.distributed.context import ALONE, DistributedContext
from memesift.training.visualbert.checkpoints import Checkpoints

log = logging.getLogger(__name__)

_UNSHARDED = (DistributedType.NO, DistributedType.MULTI_CPU, DistributedType.MULTI_GPU)


def fit(
    model: VisualBert,
    train: Sequence[Example],
    holdout: Sequence[Example],
    folder: Path | None,
    distributed: DistributedContext = ALONE,
) -> list[Checkpoint]:
    """Leaves `model` with the weights that had the best AUROC on `holdout`. Resumes from `folder` if it can.

    Each process takes a share of every batch. Only the leader has a `folder`, and only it returns checkpoints.
    """
    schedule, seed = model.recipe.training, model.recipe.seed
    if schedule.batch_size < distributed.size:
        raise BadInputError(
            f"training.batch_size is {schedule.batch_size}, too few to share among {distributed.size} processes."
        )
    accelerator = _accelerator(schedule, model.engine.device, distributed)
    optimizer = _optimizer(model.network, schedule)
    rates = get_scheduler(schedule.decay, optimizer, schedule.warmup_updates, schedule.updates)
    # Only updates go through `replica`: its forward pass may wait for the other processes to make one too.
    replica, optimizer = accelerator.prepare(model.network, optimizer)
    accelerator.register_for_checkpointing(rates)
    checkpoints = Checkpoints(folder, accelerator, model.network) if folder else None
    if done := int(distributed.sum(checkpoints.resume() if checkpoints else 0)):
        for part in (model.network, optimizer, rates, *filter(None, [accelerator.scaler])):
            distributed.broadcast_state(part)  # the checkpoint's folder may be on the first machine only
        log.info("Resuming after update %d of %d", done, schedule.updates)

    losses = []
    batches = enumerate(islice(_batches(train, schedule.batch_size, seed), done, schedule.updates), done + 1)
    for update, batch in track(batches, "Training", schedule.updates, done):
        torch.manual_seed(
            int(np.random.SeedSequence([seed, update, distributed.rank]).generate_state(1)[0])
        )  # for dropout
        losses.append(_accumulate_gradients(model, replica, accelerator, batch, distributed))
        accelerator.clip_grad_norm_(model.network.parameters(), schedule.max_gradient_norm)
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
        if update % schedule.checkpoint_every == 0 or update == schedule.updates:
            checkpoint = Checkpoint(
                update=update, loss=fmean(losses), holdout_auroc=_auroc(model, holdout, distributed)
            )
            if checkpoints:
                checkpoints.save(checkpoint)
            distributed.wait()
            log.info("Update %d: loss %.4f, held-out AUROC %.4f", update, checkpoint.loss, checkpoint.holdout_auroc)
            losses.clear()

    if checkpoints is None:
        return []
    checkpoints.restore_best()
    log.info("Keeping the weights of update %d", checkpoints.best.update)
    model.network = accelerator.unwrap_model(model.network, keep_fp32_wrapper=False)
    return checkpoints.history


def _accelerator(schedule: Schedule, device: torch.device, distributed: DistributedContext) -> Accelerator:
    on_cpu, precision = device.type == "cpu", schedule.precision
    if precision == "auto":
        precision = "fp32" if on_cpu else "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if precision == "fp16" and on_cpu:
        raise BadInputError("training.precision is fp16, which needs CUDA. Use auto, fp32 or bf16.")
    AcceleratorState._reset_state(reset_partial_state=True)  # process-wide, and an earlier run may have differed
    agreed = distributed.broadcast(precision.encode()).decode()  # fp16's gradients are scaled, and bf16's are not
    accelerator = Accelerator(cpu=on_cpu, mixed_precision="no" if agreed == "fp32" else agreed)
    if accelerator.distributed_type not in _UNSHARDED:
        raise BadInputError(f"Training cannot use {accelerator.distributed_type.value}. Launch it with --multi_gpu.")
    return accelerator


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.AdamW:
    """Applies weight decay to matrices, and not to biases or norms."""
    groups = [
        {"params": [each for each in network.parameters() if each.dim() >= 2], "weight_decay": schedule.weight_decay},
        {"params": [each for each in network.parameters() if each.dim() < 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)


def _batches(examples: Sequence[Example], size: int, seed: int) -> Iterator[list[Example]]:
    """Yields full batches forever, from one shuffled epoch after another."""
    order = chain.from_iterable(np.random.default_rng([seed, epoch]).permutation(len(examples)) for epoch in count())
    while True:
        yield [examples[index] for index in islice(order, size)]


def _accumulate_gradients(
    model: VisualBert,
    replica: nn.Module,
    accelerator: Accelerator,
    batch: Sequence[Example],
    distributed: DistributedContext,
) -> float:
    """Returns the batch's mean loss. A meme weighs the same however the batch divides, among passes and processes."""
    share = distributed.share(batch)
    memes = [_worst_view(model, example.meme) for example in share]
    replica.train()
    total, planned = 0.0, passes(memes, model.recipe.training.micro_batch_size)
    for indices in planned:
        with nullcontext() if indices is planned[-1] else accelerator.no_sync(replica):
            logits = replica(**model.inputs([memes[index] for index in indices])).logits
            labels = torch.tensor([int(share[index].violates) for index in indices], device=logits.device)
            weights = [model.recipe.pseudo_labels.weight if share[index].is_pseudo else 1.0 for index in indices]
            losses = cross_entropy(logits, labels, reduction="none")
            loss = (losses * losses.new_tensor(weights)).sum() / len(batch)
            accelerator.backward(loss * distributed.size)  # as the processes' gradients are averaged, and not added
        total += loss.item()
    total = float(distributed.sum(total))
    if not math.isfinite(total):
        raise ModelError("Training diverged: the loss is not finite. Lower training.learning_rate.")
    return total


def _worst_view(model: VisualBert, meme: Meme) -> Meme:
    """Returns the view with the highest score. Only it is trained on, as a hateful meme's others may be harmless."""
    views = [view for wording in meme.wordings for view in model.views(wording)]
    return views[_logits(model, views).argmax()] if len(views) > 1 else views[0]


def _auroc(model: VisualBert, examples: Sequence[Example], distributed: DistributedContext) -> float:
    rows, logits = list(distributed.share(range(len(examples)))), np.zeros(len(examples))
    logits[rows] = _logits(model, [_worst_view(model, examples[row].meme) for row in rows])
    return auroc(distributed.sum(logits), np.array([each.violates for each in examples]))


@torch.no_grad()
def _logits(model: VisualBert, memes: Sequence[Meme]) -> NDArray[np.float64]:
    model.network.eval()
    logits = np.empty(len(memes))
    for rows in passes(memes, model.recipe.training.micro_batch_size):
        logits[rows] = log_odds(model.network, model.inputs([memes[row] for row in rows]))
    return logits
