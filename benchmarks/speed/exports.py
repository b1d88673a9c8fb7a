"""Exports a fusion model's networks to ONNX, and converts them for each runtime. Both results are kept on disk.

Token embeddings are not exported, as they are most of the weights and none of the work. A peer reads them from disk as
memesift does, so that every server fits in memory at once.
"""

import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks.speed.runtimes import RUNTIMES, Export, Inputs
from memesift.inputs.hub import local_copy
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.towers import TowerPair
from memesift.models.fusion.vocabulary import leave_vocabulary_on_disk
from memesift.schema.meme import Meme

_OPSET = 17  # the first with LayerNormalization, and the one that ONNX Runtime's fusions were written for


class StockNetworks:
    """The model's stock networks by name, and the inputs that each one's export takes."""

    def __init__(self, model: Fusion) -> None:
        self._towers, prior = model.encoder.towers, model.encoder.prior
        pair = TowerPair(self._towers)
        self.hate_encoder = prior and prior.text_encoder()
        self.networks: dict[str, nn.Module] = dict(pair.named_children())
        leave_vocabulary_on_disk(pair.text.network, local_copy(self._towers.source))
        self._vocabularies = {"text": pair.text.network.embeddings.token_embedding}
        if self.hate_encoder:
            self.networks["hate"] = network = self.hate_encoder.network
            leave_vocabulary_on_disk(network, local_copy(prior.settings.text_encoder))
            self._vocabularies["hate"] = network.get_input_embeddings()

    def transformer(self, name: str) -> nn.Module:
        return getattr(self.networks[name], "network", self.networks[name])

    def inputs(self, name: str, first: Tensor, mask: Tensor | None = None) -> Inputs:
        """`first` is pixels or tokens."""
        if name == "picture":
            return {"pixels": first.numpy()}
        found = {"tokens": first.numpy(), "vectors": self._vocabularies[name](first).numpy()}
        return found if mask is None else found | {"mask": mask.numpy()}

    def inputs_of(self, name: str, meme: Meme) -> Inputs:
        if name == "picture":
            return self.inputs(name, self._towers.pixels(meme.picture)[None])
        window = self._towers.windows(meme.text)[:1]
        if name == "text":
            return self.inputs(name, self._towers.tokens(window))
        tokens = self.hate_encoder.tokenizer(window, return_tensors="pt")
        return self.inputs(name, tokens["input_ids"], tokens["attention_mask"])

    def export(self, name: str, example: Inputs, path: Path) -> None:
        """Uses PyTorch's tracing exporter and unfused attention, in which ONNX Runtime's fusions recognise the most."""
        free = {0: "rows", 1: "length"} if name == "hate" else {0: "rows"}
        network = self.networks[name]
        self.transformer(name).config._attn_implementation = "eager"
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                (network if name == "picture" else _GivenVectors(network, self._vocabularies[name])).eval(),
                tuple(map(torch.from_numpy, example.values())),
                path,
                dynamo=False,
                opset_version=_OPSET,
                input_names=list(example),
                dynamic_axes=dict.fromkeys(example, free),
            )


class _GivenVectors(nn.Module):
    """A text network that is given its tokens' vectors, and does not look them up."""

    def __init__(self, network: nn.Module, vocabulary: nn.Module) -> None:
        super().__init__()
        self.network = network
        self._place = next(name for name, module in network.named_modules() if module is vocabulary)

    def forward(self, tokens: Tensor, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        vocabulary, given = self.network.get_submodule(self._place), nn.Identity()
        given.forward = lambda _: vectors
        self.network.set_submodule(self._place, given)
        try:
            if mask is None:
                return self.network(tokens)
            additive = (1.0 - mask[:, None, None].float()) * -10_000.0
            return self.network(tokens, attention_mask=additive).last_hidden_state
        finally:
            self.network.set_submodule(self._place, vocabulary)


def convert(runtime: str, cache: Path, stock: StockNetworks, memes: Sequence[Meme]) -> None:
    """Fills `cache / runtime` with a folder for each network. Static int8 is calibrated on the memes."""
    print(f"Converting for {RUNTIMES[runtime].title}, which is done once.", flush=True)
    unfinished = cache / f"{runtime}.unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    for name in stock.networks:
        (unfinished / name).mkdir(parents=True)
        calibration, exported = [stock.inputs_of(name, meme) for meme in memes], cache / f"{name}.onnx"
        if not exported.exists():
            stock.export(name, calibration[0], unfinished / exported.name)
            (unfinished / exported.name).rename(exported)
        config = stock.transformer(name).config
        export = Export(exported, config.num_attention_heads, config.hidden_size, calibration)
        RUNTIMES[runtime].convert(export, unfinished / name)
    unfinished.rename(cache / runtime)
