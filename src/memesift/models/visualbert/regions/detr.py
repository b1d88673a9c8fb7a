"""A detector that takes DETR's boxes, and pools each one's vector from the last stage of DETR's ResNet."""

import threading
from pathlib import Path
from typing import Any, Self

from torch import Tensor
from torchvision.ops import box_convert, clip_boxes_to_image, roi_align
from torchvision.transforms.functional import normalize
from transformers import DetrForObjectDetection

from memesift.models.visualbert.recipe import DetrRegions
from memesift.models.visualbert.regions.detector import IMAGENET_MEAN, IMAGENET_STD, Detector, Proposals
from memesift.models.weights import check_none, download_error

_latest = threading.local()


class DetrDetector(Detector):
    network: Any
    HEAVY = ("model.backbone.model", "model.encoder", "model.decoder")

    def __init__(self, settings: DetrRegions, network: Any) -> None:
        super().__init__(settings, network)
        self.width = network.model.backbone.intermediate_channel_sizes[-1]
        network.model.backbone.register_forward_hook(_keep_feature_map)

    @classmethod
    def from_recipe(cls, settings: DetrRegions) -> Self:
        return cls(settings, _network(settings.weights, settings.revision))

    @classmethod
    def load(cls, settings: DetrRegions, folder: Path) -> Self:
        return cls(settings, _network(str(folder), None))

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)

    def propose(self, pixels: Tensor) -> Proposals:
        found = self.network(pixel_values=normalize(pixels / 255, IMAGENET_MEAN, IMAGENET_STD)[None])
        grid = _latest.grid  # (1, width, rows, columns)
        rows, columns = grid.shape[2:]
        boxes = box_convert(found.pred_boxes[0], "cxcywh", "xyxy") * grid.new_tensor([columns, rows, columns, rows])
        boxes = clip_boxes_to_image(boxes, (rows, columns))
        scores = found.logits[0].softmax(dim=1)[:, :-1]  # "no object" comes last
        return Proposals(boxes, scores, roi_align(grid, [boxes], output_size=1, aligned=True).flatten(1))


def _keep_feature_map(_: object, __: object, stages: list[tuple[Tensor, Tensor]]) -> None:
    """Keeps the last feature map, which the network does not return. A stage is a feature map and its padding mask."""
    _latest.grid = stages[-1][0]


def _network(source: str, revision: str | None) -> Any:
    try:
        network, report = DetrForObjectDetection.from_pretrained(
            source, revision=revision, weights_only=True, output_loading_info=True
        )
    except Exception as error:  # transformers passes on whatever the hub, torch or safetensors raised
        raise download_error(source, error) from error
    check_none(source, "lacks", report["missing_keys"])
    return network
