import copy
import os
import subprocess
import sys
import threading

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torchvision.models import resnet18
from torchvision.ops import FrozenBatchNorm2d

from memesift.models.devices import has_onednn_kernels, native_precisions
from memesift.models.engine import Engine, Job
from memesift.models.engine.cuda import Graphed, Passes
from memesift.models.engine.int8 import Int8Linear, measuring_scales
from memesift.models.engine.int8_kernels import as_a_convolution, as_matrix_products
from memesift.models.engine.thread_pool import ThreadPool
from memesift.models.engine.transformer import Int8SelfAttention

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not has_onednn_kernels(), reason="needs an x86 CPU with AVX2")


def error(found, exact):
    return float((found - exact).norm() / exact.norm())


def frozen_linear(*shape):
    torch.manual_seed(0)
    return nn.Linear(*shape).requires_grad_(False)


@needs_int8
@given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 5), st.sampled_from([0, 1e-6, 1, 1e4]))
def test_an_int8_map_is_close_whatever_its_shape_and_its_inputs_size(width, outputs, tokens, size):
    linear = frozen_linear(width, outputs)
    inputs = torch.randn(2, tokens, width) * size
    bound = 0.02 * inputs.norm(dim=-1, keepdim=True) * linear.weight.norm(dim=1) + 1e-6
    assert ((Int8Linear(linear, None)(inputs) - linear(inputs)).abs() <= bound).all()


@needs_int8
def test_a_huge_token_coarsens_no_other_and_one_that_is_no_number_stays_so():
    rounded, tokens = Int8Linear(frozen_linear(64, 8), None), torch.randn(3, 64)
    beside = rounded(tokens * torch.tensor([[1], [1e4], [torch.nan]]))
    assert torch.allclose(beside[0], rounded(tokens[:1])[0], atol=1e-6)
    assert beside[2].isnan().all()


@needs_int8
def test_measured_scales_keep_a_wild_channel_from_drowning_the_rest():
    network = nn.Sequential(frozen_linear(256, 64))
    inputs = torch.randn(200, 256)
    inputs[:, 7] *= 300
    network[0].weight[:, 7] /= 300
    with measuring_scales(network) as scales:
        network(inputs[:100])
    blind, told = (
        error(Int8Linear(network[0], each)(inputs[100:]), network(inputs[100:])) for each in (None, scales["0"])
    )
    assert told < 0.02 < 0.1 < blind


@needs_int8
@pytest.mark.parametrize("kernel", [as_a_convolution, as_matrix_products])
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 20), st.integers(1, 9))
def test_each_int8_kernel_gives_the_exact_products(kernel, maps, width, outputs, tokens):
    torch.manual_seed(0)
    weights, steps = torch.randint(-63, 64, (maps, outputs, width), dtype=torch.int8), torch.rand(maps, outputs)
    levels = torch.randint(256, (tokens, maps, width), dtype=torch.uint8)
    exact = (levels.transpose(0, 1).float() @ weights.mT.float()) * steps[:, None]
    assert [each.tolist() for each in kernel(list(weights), list(steps))(levels.numpy())] == exact.tolist()


@needs_int8
def test_an_int8_map_takes_no_tokens():
    assert Int8Linear(frozen_linear(16, 8), None)(torch.empty(0, 16)).shape == (0, 8)


def built_and_map_by_map(name):
    """Returns a tiny transformer that an engine built, and a copy in which only the linear maps are replaced."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    kind = getattr(transformers, name)
    plain = kind(kind.config_class(vocab_size=50, hidden_act="gelu", **sizes)).eval().requires_grad_(False)
    with measuring_scales(plain) as scales:
        plain(torch.randint(2, 50, (4, 16)))
    Engine(CPU, "int8").build(built := copy.deepcopy(plain), scales)
    for path, its_scales in scales.items():
        plain.set_submodule(path, Int8Linear(plain.get_submodule(path), its_scales))
    assert sum(isinstance(module, Int8SelfAttention) for module in built.modules()) == 2
    return built, plain


@needs_int8
@pytest.mark.parametrize("name", ["SiglipTextModel", "XLMRobertaModel"])
def test_a_built_transformer_gives_what_its_stock_layers_give_with_int8_maps(name):
    built, plain = built_and_map_by_map(name)
    tokens, mask = torch.randint(2, 50, (2, 9)), torch.tensor([[1] * 9, [1] * 5 + [0] * 4])
    found, expected = (network(tokens, attention_mask=mask).pooler_output for network in (built, plain))
    assert torch.allclose(found, expected, atol=1e-6)


@needs_int8
@pytest.mark.parametrize("tokens", [1, 7])
def test_a_built_layer_takes_any_number_of_tokens_and_an_additive_mask(tokens):
    built, plain = (network.encoder.layers[-1] for network in built_and_map_by_map("SiglipTextModel"))
    states, mask = torch.randn(2, tokens, 48), torch.randn(2, 1, 1, tokens)
    assert torch.allclose(built(states, mask), plain(states, mask), atol=1e-6)


@needs_int8
def test_int8_does_not_saturate_on_a_cpu_with_only_avx2():
    script = """
import torch
from memesift.models.engine.int8 import Int8Linear
linear, inputs = torch.nn.Linear(64, 64, bias=False).requires_grad_(False), torch.ones(32, 64)
linear.weight.fill_(1)
inputs[:, 0] = 0
print(Int8Linear(linear, None)(inputs).min().item())
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True).stdout
    assert float(printed) == pytest.approx(63, rel=0.02)


@pytest.mark.parametrize(
    ("device", "precision", "bound"),
    [
        ("cpu", "fp32", 1e-5),
        ("cpu", "fp16", 0.005),
        ("cpu", "bf16", 0.05),
        pytest.param("cpu", "int8", 0.05, marks=needs_int8),
        pytest.param("cuda", "fp32", 1e-4, marks=pytest.mark.gpu),
        pytest.param("cuda", "fp16", 0.01, marks=pytest.mark.gpu),
    ],
)
@torch.no_grad()
def test_a_built_network_gives_in_fp32_what_it_gave_before(device, precision, bound):
    torch.manual_seed(0)
    network, pictures = resnet18(norm_layer=FrozenBatchNorm2d).eval(), torch.randn(2, 3, 40, 50)
    for buffer in network.buffers():
        buffer.uniform_(0.5, 1)
    built = copy.deepcopy(network)
    Engine(torch.device(device), precision).build(built)
    found = built(pictures.to(device)).cpu()
    assert found.dtype == torch.float32
    assert (bound / 1000 if precision != "fp32" else 0) <= error(found, network(pictures)) < bound
    assert not any(isinstance(module, FrozenBatchNorm2d) for module in built.modules())


def test_features_of_two_precisions_or_two_sets_of_scales_have_different_names():
    names = [Engine(CPU, precision).suffix() for precision in ("fp32", "fp16", "bf16", "int8")]
    names += [Engine(CPU, "int8").suffix({"layer": torch.full((3, 4), size)}) for size in (1.0, 2.0)]
    assert (names[0], names[1], len(set(names))) == ("", "-fp16-emulated", 6)


@pytest.mark.parametrize(("precision", "sizes"), [("int8", [4, 4, 4, 4, 2, 2]), ("bf16", [1] * 6)])
def test_a_cpu_takes_together_a_few_inputs_that_mix_but_never_in_bf16(precision, sizes):
    words = ["a", "b", "c", "d", "e", "f"]
    job = Job(lambda some: [(each, len(some)) for each in some], words, batchable=True)
    assert Engine(CPU, precision).run(job) == [list(zip(words, sizes, strict=True))]


def test_a_cpu_takes_any_other_input_alone_and_keeps_the_order():
    jobs = Job(lambda some: [(each, len(some)) for each in some], "abc"), Job(list, []), Job(list, [1, 2])
    assert Engine(CPU).run(*jobs) == [[("a", 1), ("b", 1), ("c", 1)], [], [1, 2]]


@pytest.mark.parametrize(("threads", "count"), [(1, 1), (2, 2), (6, 3), (16, 4), (7, 1)])
def test_lanes_run_side_by_side_and_share_the_threads_out(threads, count):
    before, together = torch.get_num_threads(), threading.Barrier(count, timeout=30)
    try:
        widths = ThreadPool(threads).map(lambda _: (together.wait(), torch.get_num_threads())[1], range(count))
        assert (widths, torch.get_num_threads()) == ([threads // count] * count, threads)
    finally:
        torch.set_num_threads(before)


@given(st.integers(0, 300), st.integers(1, 100))
def test_running_out_of_memory_splits_the_batch_and_loses_nothing(count, room):
    def compute(some):
        if len(some) > room:
            raise torch.OutOfMemoryError
        return some

    assert Passes().run(compute, list(range(count))) == list(range(count))


def test_a_gpu_remembers_the_size_that_fits_and_grows_it_again_when_there_is_room():
    engine, room, tried = Engine(torch.device("cuda")), 16, []

    def compute(some):
        tried.append(len(some))
        if len(some) > room:
            raise torch.OutOfMemoryError
        return some

    for _ in range(2):
        engine.run(Job(lambda some: compute(some), range(64)))
    assert tried == [64, 32, *[16] * 8]
    room = 1000
    assert engine.run(Job(compute, range(128_000))) == [list(range(128_000))]
    assert tried[-2] == max(tried) == 64


def test_one_input_that_does_not_fit_is_an_error():
    def compute(_):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Passes().run(compute, [1, 2, 3])


@pytest.mark.gpu
@torch.inference_mode()
def test_a_graph_serves_every_number_of_rows_and_its_results_last():
    linear = frozen_linear(8, 4)
    graphed = Graphed(copy.deepcopy(linear).cuda(), torch.device("cuda"))
    batches = [torch.randn(count, 8) for count in (3, 4, 1, 3)]
    for rows, found in zip(batches, list(map(graphed, batches)), strict=True):
        assert torch.allclose(found.cpu(), linear(rows), atol=1e-5)
    assert {size: bool(graph) for size, graph in graphed._graphs.items()} == {1: True, 4: True}


def test_a_gpu_has_half_precision_and_no_int8():
    assert native_precisions(torch.device("cuda")) == ("fp16",)
