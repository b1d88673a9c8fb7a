"""The same model as anyone would deploy it: on a stock runtime, a batch at a time, with no cache or store."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.speed.exports import StockNetworks
from benchmarks.speed.runtimes import RUNTIMES, Runtime
from memesift.inputs.text import normalise
from memesift.models.cache import MemoryCache
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.towers import TowerPair
from memesift.models.registry import model_class
from memesift.models.visualbert.model import VisualBert, log_odds
from memesift.registry.archive import read_card
from memesift.schema.meme import Meme, Picture
from memesift.schema.settings import Settings
from memesift.stats.calibration import calibrate

EAGER, READER_AND_EAGER = "eager", "rapidocr"
TITLES = {EAGER: "eager fp32", READER_AND_EAGER: "RapidOCR, then eager fp32"} | {
    name: runtime.title for name, runtime in RUNTIMES.items()
}

Scores = Callable[[Sequence[Meme]], np.ndarray]


class Handler:
    """A TorchServe handler. `folder` is an unpacked archive, and `cache` has the networks of each runtime."""

    def __init__(self, peer: str, folder: str, cache: str, threads: int) -> None:
        self._peer, self._folder, self._cache, self._threads = peer, Path(folder), Path(cache), threads

    def __call__(self, requests: list[dict] | None, context: object) -> list[dict] | None:
        if requests is None:
            gpu = context.system_properties.get("gpu_id")
            device = torch.device("cpu" if gpu is None or Settings.load().device == "cpu" else f"cuda:{gpu}")
            torch.set_num_threads(self._threads)
            self._scores = load_peer(self._peer, self._folder, self._cache, device)
            self._read = _stock_reader(self._threads) if self._peer == READER_AND_EAGER else None
            return None
        return [{"score": score} for score in self._scores([self._meme(each["body"]) for each in requests]).tolist()]

    def _meme(self, body: dict[str, str]) -> Meme:
        image = Image.open(BytesIO(base64.b64decode(body["image"]))).convert("RGB")
        text = body["text"] if "text" in body else self._read(image)
        return Meme(Picture("", lambda: image), normalise(text), text)


def load_peer(peer: str, folder: Path, cache: Path, device: torch.device) -> Scores:
    """The peer uses as many threads as PyTorch does."""
    model, calibration = load_model(folder, device), read_card(folder).calibration
    if not isinstance(model, Fusion):
        logits = _VisualBert(model).logits
    elif peer in RUNTIMES:
        logits = _Fusion.exported(model, RUNTIMES[peer], cache / peer).logits
    else:
        logits = _Fusion.eager(model).logits
    return torch.inference_mode()(lambda memes: calibrate(logits(memes), calibration))


def load_model(folder: Path, device: torch.device) -> Fusion | VisualBert:
    card = read_card(folder)
    return model_class(card.recipe.model).load(folder, card.recipe, card.preprocessing, MemoryCache(), device)


def _stock_reader(threads: int) -> Callable[[Image.Image], str]:
    """Returns RapidOCR with its default settings, on its share of the cores."""
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(threads)
    reader = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": threads, "Global.log_level": "error"})
    return lambda image: " ".join(reader(image).txts or ())


@dataclass
class _Fusion:
    model: Fusion
    picture: Callable[[Tensor], Tensor]
    text: Callable[[Tensor], Tensor]
    hate: HateEncoder | None

    @classmethod
    def eager(cls, model: Fusion) -> Self:
        device, prior = model.engine.device, model.encoder.prior
        pair = TowerPair(model.encoder.towers).to(device)
        return cls(model, pair.picture, pair.text, prior and prior.text_encoder().to(device))

    @classmethod
    def exported(cls, model: Fusion, runtime: Runtime, folder: Path) -> Self:
        stock = StockNetworks(model)
        sessions = {name: runtime.open(folder / name, torch.get_num_threads()) for name in stock.networks}
        stock.networks.clear()

        def run(name: str, *given: Tensor) -> Tensor:
            return torch.from_numpy(sessions[name](stock.inputs(name, *given)))

        if hate := stock.hate_encoder:
            del hate.network
            hate.network = lambda ids, attention_mask: SimpleNamespace(
                last_hidden_state=run("hate", ids, attention_mask)
            )
        return cls(model, partial(run, "picture"), partial(run, "text"), hate)

    def logits(self, memes: Sequence[Meme]) -> np.ndarray:
        towers, device = self.model.encoder.towers, self.model.engine.device
        windows = [towers.windows(meme.text) for meme in memes]
        pictures = self.picture(torch.stack([towers.pixels(meme.picture) for meme in memes]).to(device)).cpu().numpy()
        words = iter(self._words([window for its in windows for window in its]))
        return self.model.logits_of(
            [
                [Pairing(picture, *next(words)) for _ in its] or [Pairing(picture, None, None)]
                for picture, its in zip(pictures, windows, strict=True)
            ]
        )

    def _words(self, windows: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Returns the outputs of the text tower and of the hate encoder. On a CPU, padding costs more than it saves."""
        if not windows:
            return []
        encoder, device = self.model.encoder, self.model.engine.device
        texts = self.text(encoder.towers.tokens(windows).to(device)).cpu().numpy()
        if not self.hate:
            return [(text, None) for text in texts]
        batches = [windows] if device.type == "cuda" else [[window] for window in windows]
        return list(zip(texts, (each for some in batches for each in encoder.prior.read(self.hate, some)), strict=True))


class _VisualBert:
    def __init__(self, model: VisualBert) -> None:
        detector = model.encoder.detector
        detector.network.to(model.engine.device)
        model.encoder.encode = lambda pictures: [detector.regions(each.pixels()) for each in pictures]
        self._model = model
        model.network.eval()

    def logits(self, memes: Sequence[Meme]) -> np.ndarray:
        return np.array(log_odds(self._model.network, self._model.inputs(memes)))
