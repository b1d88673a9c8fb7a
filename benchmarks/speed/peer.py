"""The same model as anyone would deploy it: its stock networks in fp32, a batch at a time, with no cache or store."""

import base64
import os
import sys
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from memesift.inputs.text import normalise
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.towers import TowerPair
from memesift.models.registry import model_class
from memesift.models.visualbert.model import VisualBert, log_odds
from memesift.registry.archive import read_card
from memesift.schema.meme import PREPROCESSING, Meme, Picture
from memesift.schema.settings import Settings
from memesift.stats.calibration import calibrate

# Both runtimes report their use when they are imported. Without that module, OpenVINO takes a stub that sends nothing.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None

EAGER, ONNX_RUNTIME, OPENVINO = "eager fp32", "ONNX Runtime fp32", "OpenVINO fp32"


class Handler:
    def __init__(self, runtime: str, folder: str, threads: int) -> None:
        self._runtime, self._folder, self._threads = runtime, Path(folder), threads

    def __call__(self, requests: list[dict] | None, context: object) -> list[dict] | None:
        if requests is None:
            gpu = context.system_properties.get("gpu_id")
            device = torch.device("cpu" if gpu is None or Settings.load().device == "cpu" else f"cuda:{gpu}")
            self._calibration = read_card(self._folder).calibration
            self._logits = load_peer(self._runtime, self._folder, self._threads, device)
            return None
        logits = self._logits([_meme(request["body"]) for request in requests])
        return [{"score": score} for score in calibrate(logits, self._calibration).tolist()]


def load_peer(runtime: str, folder: Path, threads: int, device: torch.device) -> Callable[[Sequence[Meme]], np.ndarray]:
    torch.set_num_threads(threads)
    model = _load(folder, device)
    peer = _Fusion(model, runtime, folder, threads) if isinstance(model, Fusion) else _VisualBert(model)
    return torch.inference_mode()(peer.logits)


def _load(folder: Path, device: torch.device) -> Fusion | VisualBert:
    recipe = read_card(folder).recipe
    return model_class(recipe.model).load(folder, recipe, PREPROCESSING, MemoryCache(), device)


def export(folder: Path) -> None:
    """By PyTorch's own exporter, into the folder."""
    model = _load(folder, torch.device("cpu"))
    towers, pair = model.encoder.towers, TowerPair(model.encoder.towers)
    picture, tokens = Picture("", lambda: Image.new("RGB", (64, 64))), torch.ones(2, 8, dtype=torch.long)
    rows, free = {0: "rows"}, {0: "rows", 1: "tokens"}
    networks = {
        "picture": (pair.picture, (torch.stack([towers.pixels(picture)] * 2),), (rows,)),
        "text": (pair.text, (towers.tokens(["a", "b"]),), (rows,)),
    }
    if model.encoder.prior:
        networks["hate"] = _LastStates(model.encoder.prior.text_encoder().network), (tokens, tokens + 0), (free, free)
    for name, (network, inputs, shapes) in networks.items():
        torch.onnx.export(network.eval(), inputs, folder / f"{name}.onnx", dynamic_shapes=shapes, verbose=False)


class _Fusion:
    def __init__(self, model: Fusion, runtime: str, folder: Path, threads: int) -> None:
        self._model, self._device = model, model.engine.device
        self._hate = model.encoder.prior and model.encoder.prior.text_encoder().to(self._device)
        if runtime == EAGER:
            self._picture, self._text = TowerPair(model.encoder.towers).to(self._device).children()
            return
        self._picture, self._text = (_session(runtime, folder / f"{n}.onnx", threads) for n in ("picture", "text"))
        if self._hate:
            del self._hate.network
            self._hate.network = _as_a_network(_session(runtime, folder / "hate.onnx", threads))

    def logits(self, memes: Sequence[Meme]) -> np.ndarray:
        towers = self._model.encoder.towers
        windows = [towers.windows(meme.text) for meme in memes]
        every = [window for its in windows for window in its]
        pictures = self._picture(torch.stack([towers.pixels(meme.picture) for meme in memes]).to(self._device))
        texts = iter(self._text(towers.tokens(every).to(self._device)).cpu().numpy())
        readings = iter(self._model.encoder.prior.read(self._hate, every) if self._hate else [None] * len(every))
        return self._model.logits_of(
            [
                [Pairing(picture, next(texts), next(readings)) for _ in its]
                for picture, its in zip(pictures.cpu().numpy(), windows, strict=True)
            ]
        )


class _VisualBert:
    def __init__(self, model: VisualBert) -> None:
        detector = model.encoder.detector
        detector.network.to(model.engine.device)
        model.encoder.encode = lambda pictures: [detector.regions(each.pixels()) for each in pictures]
        self._model = model
        model.network.eval()

    def logits(self, memes: Sequence[Meme]) -> np.ndarray:
        return np.array(log_odds(self._model.network, self._model.inputs(memes)))


class _LastStates(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.network(tokens, attention_mask=mask).last_hidden_state


def _as_a_network(session: Callable[..., Tensor]) -> Callable[..., object]:
    return lambda tokens, attention_mask: SimpleNamespace(last_hidden_state=session(tokens, attention_mask))


def _session(runtime: str, path: Path, threads: int) -> Callable[..., Tensor]:
    if runtime == OPENVINO:
        import openvino

        options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        compiled = openvino.Core().compile_model(path, "CPU", options)
        return lambda *inputs: torch.from_numpy(compiled([each.numpy() for each in inputs])[0])

    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or an idle session slows the next
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda *inputs: torch.from_numpy(
        session.run(None, {name: each.numpy() for name, each in zip(names, inputs, strict=True)})[0]
    )


def _meme(body: dict[str, str]) -> Meme:
    image = Image.open(BytesIO(base64.b64decode(body["image"]))).convert("RGB")
    return Meme(Picture("", lambda: image), normalise(body["text"]), body["text"])
