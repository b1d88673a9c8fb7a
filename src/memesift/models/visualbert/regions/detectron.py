"""A detector that runs any detectron2 R-CNN with a proposal network, up to its box head."""

import json
import pickle
from pathlib import Path
from typing import Any, Self

import torch
import yaml
from detectron2 import model_zoo
from detectron2.checkpoint.c2_model_loading import align_and_update_state_dicts
from detectron2.config import CfgNode, LazyConfig, get_cfg, instantiate
from detectron2.modeling import GeneralizedRCNN, build_model
from safetensors.torch import save_model
from torch import Tensor, nn

from memesift.models.visualbert.recipe import Detectron2Regions
from memesift.models.visualbert.regions import maskrcnn_benchmark
from memesift.models.visualbert.regions.detector import WEIGHTS_FILE, Detector, Proposals
from memesift.models.weights import State, load_checked, read_state
from memesift.schema.errors import ModelError

_CONFIG_FILE = "config.yaml"
_DERIVED = ("pixel_mean", "pixel_std", "cell_anchors")  # buffers that older checkpoints hold and the config now gives


class Detectron2Detector(Detector):
    settings: Detectron2Regions
    network: Any
    HEAVY = ("backbone", "proposal_generator.rpn_head")

    def __init__(self, settings: Detectron2Regions, config: Path) -> None:
        try:
            if config.suffix == ".py":
                network, self.architecture = _from_python(config, settings)
            else:
                parsed = _read_yaml(config, settings)
                # Through JSON, which drops the aliases that would make a saved config differ from the original.
                network, self.architecture = build_model(parsed), yaml.safe_dump(json.loads(json.dumps(parsed)))
                self.own_sides = parsed.INPUT.MIN_SIZE_TEST, parsed.INPUT.MAX_SIZE_TEST
        except Exception as error:  # detectron2 reports a bad config by assertion, KeyError and more
            raise ModelError(f"detectron2 cannot build a model from {config}: {error}") from error
        if not isinstance(network, GeneralizedRCNN) or network.proposal_generator is None:
            raise ModelError(f"{settings.config} is not an R-CNN with a proposal network, so it has no regions.")
        for part in ("mask_head", "keypoint_head"):
            setattr(network.roi_heads, part, None)
        super().__init__(settings, network)
        with torch.inference_mode():
            self.width = self.propose(torch.zeros(3, 64, 64)).vectors.shape[1]

    @classmethod
    def from_recipe(cls, settings: Detectron2Regions, *, allow_pickle: bool) -> Self:
        path = Path(settings.weights)
        if path.suffix == ".pkl" and not allow_pickle:
            raise ModelError(f"{path} is a pickle, which can run any code. If you trust it, pass --allow-pickle.")
        detector = cls(settings, _find_config(settings.config))
        state = _read_pickle(path, detector.network) if path.suffix == ".pkl" else read_state(path)
        if isinstance(detector.network.proposal_generator, maskrcnn_benchmark.MaskrcnnBenchmarkRPN):
            state = maskrcnn_benchmark.convert_state(state)
        load_checked(detector.network, state, path, unused=_is_unused)
        return detector

    @classmethod
    def load(cls, settings: Detectron2Regions, folder: Path) -> Self:
        # A Python config imports its neighbours, so it cannot travel in an archive and is read from where it was.
        detector = cls(settings, _find_config(settings.config) if _is_python(settings) else folder / _CONFIG_FILE)
        load_checked(detector.network, read_state(folder / WEIGHTS_FILE), folder / WEIGHTS_FILE)
        return detector

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS_FILE))
        if not _is_python(self.settings):
            (folder / _CONFIG_FILE).write_text(self.architecture)

    def propose(self, pixels: Tensor) -> Proposals:
        images = self.network.preprocess_image(
            [{"image": pixels.flip(0) if self.network.input_format == "BGR" else pixels}]
        )
        maps = self.network.backbone(images.tensor)
        boxes = self.network.proposal_generator(images, maps, None)[0][0].proposal_boxes
        heads = self.network.roi_heads
        if hasattr(heads, "res5"):  # C4: the ResNet's last stage is the box head
            vectors = last = heads.res5(heads.pooler([maps[name] for name in heads.in_features], [boxes])).mean((2, 3))
        else:
            vectors = last = heads.box_pooler([maps[name] for name in heads.box_in_features], [boxes])
            for name, layer in _first_stage(heads.box_head).named_children():
                last = layer(last)
                if name == {"fc6": "fc_relu1", "fc7": "fc_relu2"}[self.settings.layer]:
                    vectors = last
            if vectors.dim() != 2:
                raise ModelError(f"The box head of {self.settings.config} has no layer {self.settings.layer}.")
        scores = _first_stage(heads.box_predictor)(last)[0].softmax(dim=1)[:, :-1]  # the background comes last
        return Proposals(boxes.tensor, scores, vectors)


def _is_python(settings: Detectron2Regions) -> bool:
    return settings.config.endswith(".py")


def _find_config(name: str) -> Path:
    try:
        return Path(name if Path(name).is_file() else model_zoo.get_config_file(name))
    except RuntimeError:
        raise ModelError(f"{name} is neither a file nor a config in detectron2's model zoo.") from None


def _read_yaml(path: Path, settings: Detectron2Regions) -> CfgNode:
    config = get_cfg()
    config.set_new_allowed(True)  # research configs add keys for their training
    given = CfgNode(CfgNode.load_yaml_with_base(str(path), allow_unsafe=False))
    is_foreign = "CONV_BODY" in given.get("MODEL", {}).get("BACKBONE", {})
    config.merge_from_other_cfg(maskrcnn_benchmark.convert_config(given) if is_foreign else given)
    config.merge_from_list([part for override in settings.overrides.items() for part in override])
    config.MODEL.DEVICE = "cpu"
    # grid-feats-vqa's heads are the standard ones with an attribute classifier, which plays no part in a vector.
    for head in (config.MODEL.ROI_HEADS, config.MODEL.ROI_BOX_HEAD):
        head.NAME = head.NAME.removeprefix("Attribute")
    return config


def _from_python(path: Path, settings: Detectron2Regions) -> tuple[nn.Module, str]:
    overrides = [f"{key}={json.dumps(value)}" for key, value in settings.overrides.items()]
    network = instantiate(LazyConfig.apply_overrides(LazyConfig.load(str(path)), overrides).model)
    return network, f"{path.read_text()}{network}"


def _read_pickle(path: Path, network: nn.Module) -> State:
    try:
        content = pickle.loads(path.read_bytes(), encoding="latin1")
        arrays = content.get("model", content.get("blobs", content))
        state = {key: torch.as_tensor(value) for key, value in arrays.items() if not key.endswith("_momentum")}
    except Exception as error:  # unpickling can raise anything
        raise ModelError(f"{path} cannot be read as a detectron2 checkpoint: {error}") from error
    if "model" in content and not content.get("matching_heuristics"):
        return state
    from_caffe2 = content.get("__author__", "Caffe2") == "Caffe2"
    return dict(align_and_update_state_dicts(network.state_dict(), state, c2_conversion=from_caffe2))


def _is_unused(key: str) -> bool:
    """Returns whether a tensor has no effect on a region's vector, like those of the mask and attribute heads."""
    needed = ("backbone.", "proposal_generator.", "roi_heads.box_head.", "roi_heads.res5.")
    return not key.startswith(needed) or any(name in key for name in _DERIVED)


def _first_stage(module: nn.Module) -> nn.Module:
    return module[0] if isinstance(module, nn.ModuleList) else module  # a Cascade R-CNN has three
