"""The base class of detectors, which resizes a picture and chooses the best of its regions."""

import copy
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import nms
from torchvision.transforms.functional import pil_to_tensor

from memesift.models.cache import Features
from memesift.models.engine import Engine
from memesift.models.visualbert.recipe import DetectedRegions

WEIGHTS_FILE = "model.safetensors"
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

_LEAST_SIDE = 32  # one cell of a ResNet's last stage
_SCORES_PER_REGION = 10  # scores for each region that is wanted


class Proposals(NamedTuple):
    boxes: Tensor  # (boxes, 4) as x1, y1, x2, y2
    scores: Tensor  # (boxes, classes), without the background
    vectors: Tensor  # (boxes, width)


class Detector(ABC):
    """It takes one picture at a time, because padding a picture to the size of another would change its regions."""

    width: int
    architecture: str = ""
    """A description of anything that affects the output, other than the recipe and the weights."""
    own_sides: tuple[int, int] = (800, 1333)
    """The short and the long side of the pictures that it was made for, which apply unless the recipe has others."""
    HEAVY: ClassVar[tuple[str, ...]]
    """The submodules that the engine optimises. Boxes are decoded and ranked outside them, in fp32."""

    def __init__(self, settings: DetectedRegions, network: nn.Module) -> None:
        self.settings = settings
        self.network = network.eval().requires_grad_(False)

    @abstractmethod
    def propose(self, pixels: Tensor) -> Proposals:
        """`pixels` is (3, height, width), RGB from 0 to 255."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def built(self, engine: Engine) -> Self:
        """Returns an optimised copy, which cannot be saved."""
        built = copy.deepcopy(self)
        for name in self.HEAVY:
            engine.build(built.network.get_submodule(name))
        built.network.to(engine.device)
        return built

    def pixels(self, image: Image.Image) -> Tensor:
        short, long = self.own_sides
        size = scaled_size(image.size, self.settings.short_side or short, self.settings.long_side or long)
        pixels: Tensor = pil_to_tensor(image.resize(size, Image.Resampling.BILINEAR))
        return pixels

    def regions(self, image: Image.Image) -> Features:
        """Returns (regions, width), with the best region first."""
        return self.regions_in(self.pixels(image))

    @torch.inference_mode()
    def regions_in(self, pixels: Tensor) -> Features:
        boxes, scores, vectors = self.propose(pixels.to(next(self.network.parameters()).device, torch.float32))
        return vectors[best_boxes(boxes, scores, self.settings.count, self.settings.nms_iou)].cpu().numpy()


def scaled_size(size: tuple[int, int], short_side: int, long_side: int) -> tuple[int, int]:
    """Keeps the aspect ratio, except that a thin strip is widened until the network can see it."""
    scale = min(short_side / min(size), long_side / max(size))
    return max(round(size[0] * scale), _LEAST_SIDE), max(round(size[1] * scale), _LEAST_SIDE)


def best_boxes(boxes: Tensor, scores: Tensor, count: int, iou: float) -> Tensor:
    """Ranks each box by its highest score among the classes in which it survives NMS, as MMF does.

    A score never suppresses a higher one, so the low scores are examined only if the high ones leave too few boxes.
    """
    for examined in (_SCORES_PER_REGION * count, _SCORES_PER_REGION**2 * count, scores.numel()):
        least = scores.flatten().topk(min(examined, scores.numel()), sorted=False).values.min() if len(boxes) else 0
        confidence, high = scores.new_zeros(len(boxes)), scores >= least
        for column in high.any(dim=0).nonzero().flatten().tolist():
            rows = high[:, column].nonzero().flatten()
            kept = rows[nms(boxes[rows], scores[rows, column], iou)]
            confidence[kept] = torch.maximum(confidence[kept], scores[kept, column])
        if confidence.count_nonzero() >= count or high.all():
            break
    return confidence.argsort(descending=True, stable=True)[:count]
