"""Gets a picture's region vectors, either from a detector and the cache or from files that were made elsewhere."""

import copy
import hashlib
import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from memesift.models.cache import FeatureCache, Features
from memesift.models.encoding import EncoderInputs, cached_features
from memesift.models.engine import Engine
from memesift.models.visualbert.recipe import (
    Detectron2Regions,
    DetrRegions,
    PrecomputedRegions,
    Regions,
    TorchvisionRegions,
)
from memesift.models.visualbert.regions.detector import Detector
from memesift.models.visualbert.regions.maskrcnn import TorchvisionDetector
from memesift.models.weights import fingerprint
from memesift.schema.card import Precision
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import DECODING, Picture


class RegionEncoder(Protocol):
    identity: str
    width: int

    def encode(self, pictures: Sequence[Picture]) -> list[Features]:
        """Returns (regions, width) for each picture."""

    def key(self, picture: Picture) -> str: ...

    def at(self, precision: Precision) -> "RegionEncoder": ...

    def save(self, folder: Path) -> None: ...


class CachedDetector:
    def __init__(self, detector: Detector, cache: FeatureCache, device: torch.device) -> None:
        self.detector = detector
        self._cache = cache
        self.width = detector.width
        # The identity goes by the weights and not by their file's name, as a file may be replaced or moved.
        settings = detector.settings.model_dump(exclude={"weights", "revision", "config"})
        described = f"{DECODING} {settings} {detector.architecture} {fingerprint(detector.network)}"
        self.identity = f"{settings['extractor']}-{hashlib.sha256(described.encode()).hexdigest()[:16]}"
        self._engine = Engine(device)
        self._built: Detector | None = None

    def encode(self, pictures: Sequence[Picture]) -> list[Features]:
        wanted = EncoderInputs({self.key(picture): picture for picture in pictures}, self._load_encoder)
        found = cached_features(self._cache, self._engine, wanted)
        return [found[self.key(picture)] for picture in pictures]

    def _load_encoder(self) -> Callable[[Sequence[Picture]], list[Features]]:
        self._built = self._built or self.detector.built(self._engine)
        return partial(self._regions, self._built)

    def _regions(self, built: Detector, pictures: Sequence[Picture]) -> list[Features]:
        return list(map(built.regions_in, self._engine.prepare(lambda each: built.pixels(each.pixels()), pictures)))

    def key(self, picture: Picture) -> str:
        return f"{self.identity}{self._engine.suffix()}/{picture.digest}"

    def at(self, precision: Precision) -> "CachedDetector":
        if precision == self._engine.precision:
            return self
        other = copy.copy(self)
        other._engine, other._built = replace(self._engine, precision=precision), None
        return other

    def save(self, folder: Path) -> None:
        self.detector.save(folder)


class PrecomputedFeatures:
    """Reads features in MMF's layout: a file `<stem>.npy` for each picture."""

    def __init__(self, settings: PrecomputedRegions) -> None:
        self._settings = settings
        self.width = settings.width
        self.identity = f"precomputed-{settings.count}x{settings.width}"
        if not Path(settings.folder).is_dir():
            raise ModelError(f"There is no folder of features {settings.folder}. Name it with --features DIR.")

    def encode(self, pictures: Sequence[Picture]) -> list[Features]:
        return list(map(self._read, pictures))

    def key(self, picture: Picture) -> str:
        return f"{self.identity}/{picture.digest}"

    def at(self, precision: Precision) -> "PrecomputedFeatures":
        return self

    def _read(self, picture: Picture) -> Features:
        if picture.stem is None:
            raise BadInputError("This model reads precomputed features, so it cannot score a new picture.")
        path = Path(self._settings.folder, f"{picture.stem}.npy")
        try:
            vectors = np.load(path, allow_pickle=False)
        except FileNotFoundError:
            raise BadInputError(f"There is no feature file {path}.") from None
        except (OSError, ValueError, EOFError):
            raise BadInputError(f"{path} is not a plain NumPy array. Pickled features are not read.") from None
        if not isinstance(vectors, np.ndarray) or vectors.dtype.kind != "f" or vectors.shape[1:] != (self.width,):
            raise BadInputError(f"{path} must hold floats of shape (regions, {self.width}).")
        if not np.isfinite(vectors).all():
            raise BadInputError(f"{path} holds values that are not finite.")
        return vectors[: self._settings.count].astype(np.float32)

    def save(self, folder: Path) -> None:
        """Writes nothing, as there are no weights."""


def open_regions(
    settings: Regions, cache: FeatureCache, device: torch.device, saved: Path | None = None, allow_pickle: bool = False
) -> RegionEncoder:
    """Returns the encoder with the weights that `save` wrote to `saved`, or else with those that the recipe names."""
    detector: Detector
    match settings:
        case PrecomputedRegions():
            return PrecomputedFeatures(settings)
        case TorchvisionRegions():
            detector = TorchvisionDetector.load(settings, saved) if saved else TorchvisionDetector.from_recipe(settings)
        case DetrRegions():
            from memesift.models.visualbert.regions.detr import DetrDetector  # slow, and no other model needs it

            detector = DetrDetector.load(settings, saved) if saved else DetrDetector.from_recipe(settings)
        case Detectron2Regions():
            if importlib.util.find_spec("detectron2") is None:
                raise ModelError(
                    "This model needs detectron2, which is not on PyPI. Install conda-forge's build "
                    "(micromamba install -c conda-forge detectron2=0.6), and memesift in the same environment."
                )
            from memesift.models.visualbert.regions.detectron import Detectron2Detector

            if saved:
                detector = Detectron2Detector.load(settings, saved)
            else:
                detector = Detectron2Detector.from_recipe(settings, allow_pickle=allow_pickle)
    return CachedDetector(detector, cache, device)
