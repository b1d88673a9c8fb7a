"""A seeded checkpoint in maskrcnn-benchmark's form, and that library's forward pass in plain PyTorch.

Nothing here uses detectron2 or the converter. A box's x2 and y2 are its last pixel, as in that library.
"""

import math

import torch
from torch.nn import functional as nn
from torchvision.ops import nms, roi_align

BLOCKS = (3, 8, 36, 3)  # a ResNet-152's
GROUPS = 32
MEAN = torch.tensor([102.9801, 115.9465, 122.7717])
CONFIG = """
MODEL:
  META_ARCHITECTURE: "GeneralizedRCNN"
  BACKBONE: {{CONV_BODY: "R-152-FPN", OUT_CHANNELS: {fpn}}}
  RESNETS:
    STRIDE_IN_1X1: False
    NUM_GROUPS: 32
    WIDTH_PER_GROUP: {group}
    STEM_OUT_CHANNELS: {stem}
    RES2_OUT_CHANNELS: {res2}
  RPN:
    USE_FPN: True
    ANCHOR_STRIDE: (4, 8, 16, 32, 64)
    PRE_NMS_TOP_N_TEST: 200
    POST_NMS_TOP_N_TEST: 30
    FPN_POST_NMS_TOP_N_TEST: 110
  ROI_HEADS: {{USE_FPN: True}}
  ROI_BOX_HEAD:
    POOLER_RESOLUTION: 7
    POOLER_SCALES: (0.25, 0.125, 0.0625, 0.03125)
    POOLER_SAMPLING_RATIO: 2
    FEATURE_EXTRACTOR: "FPN2MLPFeatureExtractor"
    PREDICTOR: "FPNPredictor"
    RETURN_FC_FEATS: True
    MLP_HEAD_DIM: 2048
    NUM_CLASSES: 1601
"""


def save_x152(folder, stem=8, res2=16, group=1, fpn=16):
    """Writes the two files, and returns the tensors. The real model's widths are 64, 256, 8 and 512."""
    torch.manual_seed(0)
    state = {}

    def layer(name, *shape, gain=1.0, bias=True):
        state[f"{name}.weight"] = torch.randn(shape) * gain / math.sqrt(math.prod(shape[1:]))
        if bias:
            state[f"{name}.bias"] = torch.randn(shape[0]) / 10

    def normed(name, norm, *shape, gain=1.0):
        layer(f"backbone.body.{name}", *shape, gain=gain / 50, bias=False)
        size = shape[0]  # the variances are so small that an added epsilon would show
        values = torch.rand(size) + 0.5, torch.randn(size) / 10, torch.randn(size) / 500, (torch.rand(size) + 1) / 4000
        for part, value in zip(("weight", "bias", "running_mean", "running_var"), values, strict=True):
            state[f"backbone.body.{norm}.{part}"] = value

    normed("stem.conv1", "stem.bn1", width := stem, 3, 7, 7, gain=0.02)
    for stage, count in enumerate(BLOCKS, 1):
        inner, outer = GROUPS * group * 2 ** (stage - 1), res2 * 2 ** (stage - 1)
        normed(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", outer, width, 1, 1)
        for block in (f"layer{stage}.{number}" for number in range(count)):
            normed(f"{block}.conv1", f"{block}.bn1", inner, width, 1, 1)
            normed(f"{block}.conv2", f"{block}.bn2", inner, inner // GROUPS, 3, 3)
            normed(f"{block}.conv3", f"{block}.bn3", width := outer, inner, 1, 1, gain=0.2)
        layer(f"backbone.fpn.fpn_inner{stage}", fpn, outer, 1, 1)
        layer(f"backbone.fpn.fpn_layer{stage}", fpn, fpn, 3, 3)
    layer("rpn.head.conv", fpn, fpn, 3, 3)
    layer("rpn.head.cls_logits", 3, fpn, 1, 1)
    layer("rpn.head.bbox_pred", 12, fpn, 1, 1, gain=0.3)
    layer("roi_heads.box.feature_extractor.fc6", 2048, fpn * 49)
    layer("roi_heads.box.feature_extractor.fc7", 2048, 2048)
    layer("roi_heads.box.predictor.cls_score", 1601, 2048)
    layer("roi_heads.box.predictor.bbox_pred", 4 * 1601, 2048)
    layer("roi_heads.box.predictor.attr_linear2", 400, 512)
    state |= {f"rpn.anchor_generator.cell_anchors.{level}": cell_anchors(4 << level, 32 << level) for level in range(5)}
    torch.save({"model": {f"module.{name}": value for name, value in state.items()}}, folder / "x152.pth")
    (folder / "x152.yaml").write_text(CONFIG.format(stem=stem, res2=res2, group=group, fpn=fpn))
    return state


def cell_anchors(stride, size):
    rows, centre = [], (stride - 1) / 2
    for ratio in (0.5, 1, 2):
        width = round(math.sqrt(stride * stride / ratio))
        across, down = ((side * size / stride - 1) / 2 for side in (width, round(width * ratio)))
        rows.append([centre - across, centre - down, centre + across, centre + down])
    return torch.tensor(rows)


def forward(state, rgb):
    """Returns the proposals, their class probabilities with the background first, and their fc6."""

    def linear(name, inputs):
        return nn.linear(inputs, state[f"roi_heads.box.{name}.weight"], state[f"roi_heads.box.{name}.bias"])

    height, width = rgb.shape[1:]
    pyramid = _pyramid(state, nn.pad(rgb.flip(0) - MEAN[:, None, None], (0, -width % 32, 0, -height % 32))[None])
    found = [_proposals(state, level, features, width, height) for level, features in enumerate(pyramid)]
    boxes, objectness = map(torch.cat, zip(*found, strict=True))
    boxes = boxes[objectness.argsort(descending=True)[:110]]
    levels = (4 + ((boxes[:, 2:] - boxes[:, :2] + 1).prod(dim=1).sqrt() / 224 + 1e-6).log2()).floor().clamp(2, 5)
    pooled = [
        roi_align(pyramid[level - 2], [box[None]], 7, 1 / 2**level, 2, aligned=False)
        for box, level in zip(boxes, levels.int().tolist(), strict=True)
    ]
    fc6 = linear("feature_extractor.fc6", torch.cat(pooled).flatten(1)).relu()
    return boxes, linear("predictor.cls_score", linear("feature_extractor.fc7", fc6).relu()).softmax(dim=1), fc6


def _convolve(state, name, inputs, stride=1):
    weight = state[f"{name}.weight"]
    groups = inputs.shape[1] // weight.shape[1]
    return nn.conv2d(inputs, weight, state.get(f"{name}.bias"), stride, weight.shape[2] // 2, groups=groups)


def _pyramid(state, pixels):
    def normed(name, norm, inputs, stride=1):
        weight, bias, mean, variance = (
            state[f"backbone.body.{norm}.{part}"][:, None, None]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        return (_convolve(state, f"backbone.body.{name}", inputs, stride) - mean) * variance.rsqrt() * weight + bias

    maps, lateral = nn.max_pool2d(normed("stem.conv1", "stem.bn1", pixels, 2).relu(), 3, 2, 1), []
    for stage, count in enumerate(BLOCKS, 1):
        for number in range(count):
            block, stride = f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1
            inner = normed(f"{block}.conv1", f"{block}.bn1", maps).relu()
            inner = normed(f"{block}.conv2", f"{block}.bn2", inner, stride).relu()
            skip = maps if number else normed(f"{block}.downsample.0", f"{block}.downsample.1", maps, stride)
            maps = (skip + normed(f"{block}.conv3", f"{block}.bn3", inner)).relu()
        lateral.append(_convolve(state, f"backbone.fpn.fpn_inner{stage}", maps))
    for level in (2, 1, 0):
        lateral[level] += nn.interpolate(lateral[level + 1], scale_factor=2)
    pyramid = [_convolve(state, f"backbone.fpn.fpn_layer{stage}", each) for stage, each in enumerate(lateral, 1)]
    return [*pyramid, pyramid[-1][:, :, ::2, ::2]]


def _proposals(state, level, features, width, height):
    hidden = _convolve(state, "rpn.head.conv", features).relu()
    objectness = _convolve(state, "rpn.head.cls_logits", hidden).permute(0, 2, 3, 1).flatten()
    deltas = _convolve(state, "rpn.head.bbox_pred", hidden).permute(0, 2, 3, 1).reshape(-1, 4)
    cells = torch.cartesian_prod(*map(torch.arange, features.shape[2:])).flip(1).repeat(1, 2) * (4 << level)
    anchors = (cells[:, None] + state[f"rpn.anchor_generator.cell_anchors.{level}"]).reshape(-1, 4)
    sides = anchors[:, 2:] - anchors[:, :2] + 1
    centres = anchors[:, :2] + sides / 2 + deltas[:, :2] * sides
    sides = sides * deltas[:, 2:].clamp(max=math.log(1000 / 16)).exp()
    boxes = torch.cat([centres - sides / 2, centres + sides / 2 - 1], dim=1)
    best = objectness.argsort(descending=True)[:200]
    boxes, objectness = boxes[best].clamp(min=0).minimum(torch.tensor([width, height] * 2) - 1), objectness[best]
    kept = nms(boxes + torch.tensor([0, 0, 1, 1]), objectness, 0.7)[:30]  # its overlaps count the last pixel
    return boxes[kept], objectness[kept]
