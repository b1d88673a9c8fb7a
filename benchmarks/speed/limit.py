"""The physical limit: the machine's best rate of matrix products, over the operations that memesift does for a meme."""

import math
import time
from collections.abc import Sequence
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.bench import AS_IT_IS, Bench
from benchmarks.tables import print_table
from memesift.models.engine import Engine
from memesift.models.engine.int8_kernels import fastest_products
from memesift.models.engine.thread_pool import ThreadPool
from memesift.schema.meme import Meme
from memesift.scoring.policy_set import PolicySet

_MOST_MEMES, _GENERATED_MEMES = 32, 2  # generated memes are all of one size
_TRIES = 10


def physical_limit(bench: Bench) -> None:
    """Counts the operations on the first round's memes, on the CPU, as a CUDA graph would hide them."""
    count = _GENERATED_MEMES if bench.is_generated else min(bench.round, _MOST_MEMES)
    traffic, policies = bench.traffic(count), bench.policies(device="cpu")
    keys = {row.meme.key: row.meme for rows in traffic.values() for row in rows}
    counted = {key: _operations(policies, meme) for key, meme in keys.items()}
    operations = {kind: [counted[row.meme.key] for row in rows] for kind, rows in traffic.items()}
    if bench.is_fusion and not bench.is_generated:
        for name, setting in (("with no early exit", False), ("with small_picture", "small_picture")):
            other = bench.policies(device="cpu", early_exit=setting)
            operations[name] = [_operations(other, row.meme) for row in traffic[AS_IT_IS]]

    precisions = dict.fromkeys([policies.hate.model.engine.precision, "fp32"])
    rates = {precision: _matrix_rate(Engine(bench.device, precision)) for precision in precisions}
    header = [f"memes a second in {precision}, at {rate / 1e9:,.0f} G a second" for precision, rate in rates.items()]
    rows = [
        [kind, f"{np.mean(its) / 1e9:.1f}", *(f"{rate / np.mean(its):,.1f}" for rate in rates.values())]
        for kind, its in operations.items()
    ]
    print_table(f"The physical limit, on {count} memes with their text", ["", "G operations a meme", *header], rows)


def _operations(policies: PolicySet, meme: Meme) -> int:
    """Counts the multiplications and additions in matrix products, convolutions and attention."""
    in_this_thread = patch.object(ThreadPool, "map", lambda _, function, inputs: list(map(function, inputs)))
    with in_this_thread, FlopCounterMode(display=False, custom_mapping=_FORMULAS) as counter:  # it sees one thread
        policies.score([meme])
    return counter.get_total_flops()


def _linear(inputs: Sequence[int], *_: object, out_shape: Sequence[int]) -> int:
    return 2 * inputs[-1] * math.prod(out_shape)


def _pointwise_convolution(inputs: Sequence[int], *arguments: object, out_shape: Sequence[int]) -> int:
    groups = arguments[9]
    return 2 * inputs[1] // groups * math.prod(out_shape)


def _attention(queries: Sequence[int], keys: Sequence[int], *_: object, **__: object) -> int:
    return 4 * math.prod(queries) * keys[-2]


_FORMULAS = {  # for the kernels that PyTorch's counter does not know
    torch.ops.mkldnn._linear_pointwise: _linear,
    torch.ops.onednn.qlinear_pointwise: _linear,
    torch.ops.onednn.qconv_pointwise: _pointwise_convolution,
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention,
}


def _matrix_rate(engine: Engine) -> float:
    """Returns operations a second, in the best of several tries of one large product."""
    side, device = 8192 if engine.device.type == "cuda" else 2048, engine.device
    dtype = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(engine.precision, torch.float32)
    square = torch.randn(side, side, device=device, dtype=torch.float32 if engine.emulates else dtype)
    if engine.precision == "int8":
        products = fastest_products([square.to(torch.int8)], [torch.ones(side)])
        product = partial(products, square.abs().byte()[:, None].numpy())
    elif device.type == "cpu":
        packed = torch.ops.mkldnn._reorder_linear_weight(square, side)
        product = partial(torch.ops.mkldnn._linear_pointwise, square, packed, None, "none", [], "")
    else:
        product = partial(torch.mm, square, square)
    times = []
    for _ in range(_TRIES):
        start = time.perf_counter()
        product()[0][0].sum().item()  # which waits for a GPU
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times)
