"""A detector that runs torchvision's Mask R-CNN up to its box head."""

from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torchvision.models.detection import MaskRCNN, MaskRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FrozenBatchNorm2d

from memesift.models.engine import Engine
from memesift.models.visualbert.recipe import TorchvisionRegions
from memesift.models.visualbert.regions.detector import WEIGHTS_FILE, Detector, Proposals
from memesift.models.visualbert.regions.pooling import LEVELS, SCALES, PixelPooling
from memesift.models.weights import State, download_error, load_checked, read_state

_COCO_CLASSES = 91


class TorchvisionDetector(Detector):
    settings: TorchvisionRegions
    network: Any
    width = 1024
    HEAVY = ("backbone", "rpn.head", "roi_heads.box_head")

    @classmethod
    def from_recipe(cls, settings: TorchvisionRegions) -> Self:
        if settings.weights == "random":
            return cls._build(settings, None)
        return cls._build(
            settings, _coco_state() if settings.weights == "COCO_V1" else read_state(Path(settings.weights))
        )

    @classmethod
    def load(cls, settings: TorchvisionRegions, folder: Path) -> Self:
        return cls._build(settings, read_state(folder / WEIGHTS_FILE))

    @classmethod
    def _build(cls, settings: TorchvisionRegions, state: State | None) -> Self:
        class_biases = (state or {}).get("roi_heads.box_predictor.cls_score.bias")
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            network = MaskRCNN(
                resnet_fpn_backbone(backbone_name=settings.backbone, weights=None, trainable_layers=5),
                num_classes=_COCO_CLASSES if class_biases is None else len(class_biases),
                rpn_pre_nms_top_n_test=settings.proposals,
                rpn_post_nms_top_n_test=settings.proposals,
            )
        network.roi_heads.mask_roi_pool = network.roi_heads.mask_head = network.roi_heads.mask_predictor = None
        network.roi_heads.box_head = _BothLayers(network.roi_heads.box_head)
        # Otherwise it infers the scales from the first picture, and gets them wrong if that one is thin.
        network.roi_heads.box_roi_pool.scales, network.roi_heads.box_roi_pool.map_levels = list(SCALES), LEVELS
        if state is not None:
            load_checked(network, state, settings.weights, unused=lambda key: key.startswith("roi_heads.mask_"))
        for module in network.modules():
            if isinstance(module, FrozenBatchNorm2d):
                module.eps = settings.norm_epsilon
        return cls(settings, network)

    def built(self, engine: Engine) -> Self:
        built = super().built(engine)
        if engine.device.type == "cpu":
            built.network.roi_heads.box_roi_pool = PixelPooling()
        return built

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / WEIGHTS_FILE)

    def propose(self, pixels: Tensor) -> Proposals:
        transform, heads = self.network.transform, self.network.roi_heads
        sizes = [tuple(pixels.shape[1:])]
        images = ImageList(transform.batch_images([transform.normalize(pixels / 255)]), sizes)
        pyramid = self.network.backbone(images.tensors)
        boxes, _ = self.network.rpn(images, pyramid)
        fc6, fc7 = heads.box_head(heads.box_roi_pool(pyramid, boxes, sizes))
        scores = heads.box_predictor.cls_score(fc7).softmax(dim=1)[:, 1:]  # the background comes first
        return Proposals(boxes[0], scores, fc6 if self.settings.layer == "fc6" else fc7)


class _BothLayers(nn.Module):
    """A box head that returns the outputs of both of its layers."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        self.fc6, self.fc7 = head.fc6, head.fc7

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        fc6 = self.fc6(pooled.flatten(1)).relu()
        return fc6, self.fc7(fc6).relu()


def _coco_state() -> State:
    weights = MaskRCNN_ResNet50_FPN_Weights.COCO_V1
    try:
        return dict(weights.get_state_dict(check_hash=True, weights_only=True))
    except (OSError, RuntimeError) as error:
        raise download_error(f"Mask R-CNN's weights from {weights.url}", error) from error
