"""Runs a maskrcnn-benchmark Faster R-CNN in detectron2. MMF's X-152, which made the paper's features, is one.

The two libraries build the same network under other names, and differ in how they describe a box. In
maskrcnn-benchmark, x2 and y2 are the box's last pixel, and in detectron2 they are one more. Boxes here are in
detectron2's form, in which decoding, NMS and the choice of a pyramid level give the same results. Anchors, clipping
and pooling do not, so they are registered below under names that a converted config uses.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.modeling import ANCHOR_GENERATOR_REGISTRY, PROPOSAL_GENERATOR_REGISTRY, ROI_HEADS_REGISTRY
from detectron2.modeling.anchor_generator import BufferList, DefaultAnchorGenerator
from detectron2.modeling.proposal_generator.proposal_utils import find_top_rpn_proposals
from detectron2.modeling.proposal_generator.rpn import RPN
from detectron2.modeling.roi_heads import StandardROIHeads
from detectron2.structures import Boxes, Instances
from torch import Tensor, nn

from memesift.models.weights import State

# What maskrcnn-benchmark assumes for the settings that a config leaves out.
_DEFAULTS = {
    "INPUT": {
        "MIN_SIZE_TEST": 800,
        "MAX_SIZE_TEST": 1333,
        "PIXEL_MEAN": [102.9801, 115.9465, 122.7717],
        "PIXEL_STD": [1.0, 1.0, 1.0],
        "TO_BGR255": True,
    },
    "MODEL": {
        "BACKBONE": {"OUT_CHANNELS": 256},
        "RESNETS": {
            "NUM_GROUPS": 1,
            "WIDTH_PER_GROUP": 64,
            "STRIDE_IN_1X1": True,
            "STEM_OUT_CHANNELS": 64,
            "RES2_OUT_CHANNELS": 256,
        },
        "RPN": {
            "ANCHOR_SIZES": [32, 64, 128, 256, 512],
            "ASPECT_RATIOS": [0.5, 1.0, 2.0],
            "PRE_NMS_TOP_N_TEST": 6000,
            "POST_NMS_TOP_N_TEST": 1000,
            "FPN_POST_NMS_TOP_N_TEST": 2000,
            "NMS_THRESH": 0.7,
            "MIN_SIZE": 0,
        },
        "ROI_BOX_HEAD": {"POOLER_RESOLUTION": 14, "POOLER_SAMPLING_RATIO": 0, "NUM_CLASSES": 81, "MLP_HEAD_DIM": 1024},
    },
}
# Applied in order to each tensor's name.
_RENAMINGS: list[tuple[str, Any]] = [
    (r"^module\.", ""),
    (r"^backbone\.body\.stem", "backbone.bottom_up.stem"),
    (r"^backbone\.body\.layer(\d)", lambda found: f"backbone.bottom_up.res{int(found[1]) + 1}"),
    (r"\.bn(\d)\.", r".conv\1.norm."),
    (r"\.downsample\.0\.", ".shortcut."),
    (r"\.downsample\.1\.", ".shortcut.norm."),
    (r"^backbone\.fpn\.fpn_inner(\d)", lambda found: f"backbone.fpn_lateral{int(found[1]) + 1}"),
    (r"^backbone\.fpn\.fpn_layer(\d)", lambda found: f"backbone.fpn_output{int(found[1]) + 1}"),
    (r"^rpn\.head\.conv", "proposal_generator.rpn_head.conv"),
    (r"^rpn\.head\.cls_logits", "proposal_generator.rpn_head.objectness_logits"),
    (r"^rpn\.head\.bbox_pred", "proposal_generator.rpn_head.anchor_deltas"),
    (r"^roi_heads\.box\.feature_extractor\.fc6", "roi_heads.box_head.fc1"),
    (r"^roi_heads\.box\.feature_extractor\.fc7", "roi_heads.box_head.fc2"),
    (r"^roi_heads\.box\.predictor", "roi_heads.box_predictor"),
]
_NORM_EPSILON = 1e-5  # detectron2 adds this to a variance, and maskrcnn-benchmark adds nothing


def convert_config(given: CfgNode) -> CfgNode:
    """Returns the settings that differ from detectron2's defaults, under detectron2's names."""
    config = CfgNode(_DEFAULTS)
    config.set_new_allowed(True)
    config.merge_from_other_cfg(given)
    pictures, model = config.INPUT, config.MODEL
    rpn, head, stages = model.RPN, model.ROI_BOX_HEAD, ["res2", "res3", "res4", "res5"]
    depth = re.fullmatch(r"R-(\d+)-FPN", model.BACKBONE.CONV_BODY)
    if not (depth and head.get("FEATURE_EXTRACTOR") == "FPN2MLPFeatureExtractor" and pictures.TO_BGR255):
        raise ValueError("of maskrcnn-benchmark's models, only an FPN with FPN2MLPFeatureExtractor on BGR is supported")
    converted = {
        "PIXEL_MEAN": pictures.PIXEL_MEAN,
        "PIXEL_STD": pictures.PIXEL_STD,
        "BACKBONE": {"NAME": "build_resnet_fpn_backbone"},
        "RESNETS": {**model.RESNETS, "DEPTH": int(depth[1]), "OUT_FEATURES": stages},
        "FPN": {
            "IN_FEATURES": stages,
            "OUT_CHANNELS": model.RESNETS.get("BACKBONE_OUT_CHANNELS", model.BACKBONE.OUT_CHANNELS),
        },
        "ANCHOR_GENERATOR": {
            "NAME": MaskrcnnBenchmarkAnchors.__name__,
            "SIZES": [[size] for size in rpn.ANCHOR_SIZES],
            "ASPECT_RATIOS": [list(rpn.ASPECT_RATIOS)],
        },
        "PROPOSAL_GENERATOR": {"NAME": MaskrcnnBenchmarkRPN.__name__, "MIN_SIZE": rpn.MIN_SIZE},
        "RPN": {
            "IN_FEATURES": ["p2", "p3", "p4", "p5", "p6"],
            "PRE_NMS_TOPK_TEST": rpn.PRE_NMS_TOP_N_TEST,
            "LEVEL_POST_NMS_TOPK_TEST": rpn.POST_NMS_TOP_N_TEST,
            "POST_NMS_TOPK_TEST": rpn.FPN_POST_NMS_TOP_N_TEST,
            "NMS_THRESH": rpn.NMS_THRESH,
        },
        "ROI_HEADS": {
            "NAME": MaskrcnnBenchmarkROIHeads.__name__,
            "IN_FEATURES": ["p2", "p3", "p4", "p5"],
            "NUM_CLASSES": head.NUM_CLASSES - 1,  # without the background
        },
        "ROI_BOX_HEAD": {
            "NAME": "FastRCNNConvFCHead",
            "NUM_FC": 2,
            "FC_DIM": head.MLP_HEAD_DIM,
            "POOLER_TYPE": "ROIAlign",  # detectron2's default is shifted by half a cell
            "POOLER_RESOLUTION": head.POOLER_RESOLUTION,
            "POOLER_SAMPLING_RATIO": head.POOLER_SAMPLING_RATIO,
        },
    }
    return CfgNode({"MODEL": converted, "INPUT": {name: pictures[name] for name in ("MIN_SIZE_TEST", "MAX_SIZE_TEST")}})


def convert_state(state: Mapping[str, Tensor]) -> State:
    """Returns the tensors under detectron2's names, with the background class moved from first to last."""
    converted = {}
    for name, tensor in state.items():
        for pattern, replacement in _RENAMINGS:
            name = re.sub(pattern, replacement, name)
        if name.endswith("running_var"):
            tensor = tensor - _NORM_EPSILON
        elif name.startswith("roi_heads.box_predictor.cls_score"):
            tensor = tensor.roll(-1, dims=0)
        elif name.startswith("roi_heads.box_predictor.bbox_pred"):
            tensor = tensor[4:]  # detectron2 predicts no box for the background
        converted[name] = tensor
    return converted


class MaskrcnnBenchmarkAnchors(DefaultAnchorGenerator):  # type: ignore[misc]
    """Anchors that are centred on their cell, with sides that are rounded at the cell's size and then scaled up."""

    def _calculate_anchors(self, sizes: Sequence[Sequence[int]], aspect_ratios: Sequence[Sequence[float]]) -> Any:
        levels = []
        for stride, [size], ratios in zip(self.strides, sizes, map(torch.tensor, aspect_ratios), strict=True):
            widths = (stride / ratios.sqrt()).round()
            sides = torch.stack([widths, (widths * ratios).round()], dim=1) * size / stride
            levels.append(torch.cat([stride - sides, stride + sides], dim=1) / 2)
        return BufferList(levels)


class MaskrcnnBenchmarkRPN(RPN):  # type: ignore[misc]
    """Limits each level's proposals as well as their total, and keeps one pixel of a box outside the picture."""

    def __init__(self, config: CfgNode, input_shape: Any) -> None:
        super().__init__(config, input_shape)
        self._level_limit = config.MODEL.RPN.LEVEL_POST_NMS_TOPK_TEST

    def predict_proposals(
        self, anchors: list[Boxes], logits: list[Tensor], deltas: list[Tensor], sizes: list[tuple[int, int]]
    ) -> list[Instances]:
        [(height, width)], levels = sizes, []
        for boxes, scores in zip(self._decode_proposals(anchors, deltas), logits, strict=True):
            boxes = boxes.clamp(
                boxes.new_tensor([0, 0, 1, 1]), boxes.new_tensor([width - 1, height - 1, width, height])
            )
            limits = self.pre_nms_topk[False], self._level_limit
            levels += find_top_rpn_proposals(
                [boxes], [scores], sizes, self.nms_thresh, *limits, self.min_box_size, False
            )
        found = Instances.cat(levels)
        return [found[found.objectness_logits.argsort(descending=True, stable=True)[: self.post_nms_topk[False]]]]


class MaskrcnnBenchmarkROIHeads(StandardROIHeads):  # type: ignore[misc]
    """Pools each box only as far as the start of its last pixel."""

    def __init__(self, config: CfgNode, input_shape: Any) -> None:
        super().__init__(config, input_shape)
        for pooler in self.box_pooler.level_poolers:
            pooler.register_forward_pre_hook(_to_last_pixel)


def _to_last_pixel(_: nn.Module, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    features, boxes = inputs  # boxes: (boxes, 5) as picture, x1, y1, x2, y2
    return features, boxes - boxes.new_tensor([0, 0, 0, 1, 1])


# Archives hold configs with these names, so they cannot change.
ANCHOR_GENERATOR_REGISTRY.register(MaskrcnnBenchmarkAnchors)
PROPOSAL_GENERATOR_REGISTRY.register(MaskrcnnBenchmarkRPN)
ROI_HEADS_REGISTRY.register(MaskrcnnBenchmarkROIHeads)
