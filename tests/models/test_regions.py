import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models.detection import MaskRCNN_ResNet50_FPN_Weights, maskrcnn_resnet50_fpn
from torchvision.ops import MultiScaleRoIAlign, nms
from torchvision.transforms.functional import to_tensor

from memesift.inputs.pictures import decode_picture
from memesift.models.cache import MemoryCache
from memesift.models.engine import Engine
from memesift.models.visualbert.recipe import DetrRegions, PrecomputedRegions, TorchvisionRegions
from memesift.models.visualbert.regions.detector import best_boxes, scaled_size
from memesift.models.visualbert.regions.encoder import open_regions
from memesift.models.visualbert.regions.maskrcnn import TorchvisionDetector
from memesift.models.visualbert.regions.pooling import PixelPooling
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import Picture
from tests.support import memes, tiny

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("size", "scaled"),
    [((400, 300), (1067, 800)), ((300, 1000), (400, 1333)), ((1, 1), (800, 800)), ((9000, 1), (1333, 32))],
)
def test_a_picture_is_scaled_as_the_paper_does(size, scaled):
    assert scaled_size(size, 800, 1333) == scaled


def test_a_box_is_suppressed_only_within_a_class():
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 9], [0, 0, 9, 10], [50, 50, 60, 60.0]])
    scores = torch.tensor([[0.9, 0.0], [0.8, 0.1], [0.2, 0.7], [0.3, 0.0]])
    assert best_boxes(boxes, scores, count=3, iou=0.5).tolist() == [0, 2, 3]


@given(st.integers(0, 10**6), st.integers(0, 150), st.integers(1, 12), st.sampled_from([3, 100]))
def test_looking_at_the_high_scores_first_chooses_the_boxes_that_looking_at_all_would(seed, many, count, spread):
    torch.manual_seed(seed)
    corners, scores = torch.rand(many, 2) * spread, torch.randn(many, 9).softmax(dim=1)
    boxes, confidence = torch.cat([corners, corners + 20], dim=1), torch.zeros(many)
    for column in scores.T:
        kept = nms(boxes, column, 0.5)
        confidence[kept] = confidence[kept].maximum(column[kept])
    assert (
        best_boxes(boxes, scores, count, 0.5).tolist()
        == confidence.argsort(descending=True, stable=True)[:count].tolist()
    )


@given(st.integers(0, 10**6), st.integers(0, 30))
def test_pooling_by_pixels_gives_what_torchvision_gives_even_for_thin_boxes_at_the_edge(seed, many):
    torch.manual_seed(seed)
    pyramid = {str(level): torch.randn(1, 3, 160 >> level, 192 >> level) for level in range(4)}
    ends = (torch.rand(many, 2, 2) * 1200 - 200).clamp(torch.zeros(2), torch.tensor([768.0, 640.0]))
    inputs = pyramid, [ends.sort(dim=1).values.flatten(1)], [(640, 768)]
    assert torch.allclose(PixelPooling()(*inputs), MultiScaleRoIAlign(list(pyramid), 7, 2)(*inputs), atol=1e-3)


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    return DetrRegions(**tiny.detr_regions(tmp_path_factory.mktemp("detr")))


@pytest.mark.parametrize(("extractor", "width"), [("torchvision", 1024), ("detr", 24)])
def test_a_detector_takes_any_shape_and_is_the_same_after_saving(extractor, width, detr, tmp_path):
    settings = detr if extractor == "detr" else TorchvisionRegions(**tiny.MASK_RCNN)
    made = open_regions(settings, MemoryCache(), CPU)
    made.save(tmp_path)
    loaded = open_regions(settings.model_copy(update={"weights": "gone"}), MemoryCache(), CPU, saved=tmp_path)
    assert (loaded.identity, loaded.width) == (made.identity, width)
    for size in ((96, 80), (1, 1), (1, 700), (700, 1)):
        picture = decode_picture(memes.encoded(memes.drawing(1, size)))
        assert made.encode([picture])[0].shape == (4, width)
        np.testing.assert_array_equal(loaded.encode([picture])[0], made.encode([picture])[0])


def test_features_are_cached_but_never_shared_between_encoders(detr):
    cache, picture = MemoryCache(), memes.meme(1).picture
    first = open_regions(detr, cache, CPU).encode([picture])[0]
    unreadable = Picture(picture.digest, pixels=lambda: 1 / 0)
    assert open_regions(detr, cache, CPU).encode([unreadable])[0] is first
    with pytest.raises(ZeroDivisionError):
        open_regions(detr.model_copy(update={"short_side": 32}), cache, CPU).encode([unreadable])[0]


@pytest.mark.slow
def test_the_default_detector_gives_the_vectors_of_torchvisions_own_model(monkeypatch):
    torch.manual_seed(1)
    state = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    for name in state:
        if name.endswith("bn3.weight"):  # untrained, fifty layers would otherwise overflow
            state[name].fill_(0.1)
    # The published file is older than today's names for the FPN's and the RPN's convolutions.
    old_names = r"(fpn\.\w+_blocks\.\d)\.0|(rpn\.head\.conv)\.0\.0"
    published = {re.sub(old_names, r"\1\2", name): value for name, value in state.items() if "num_batches" not in name}
    assert "rpn.head.conv.weight" in published
    weights = MaskRCNN_ResNet50_FPN_Weights.COCO_V1
    monkeypatch.setattr(type(weights), "get_state_dict", lambda *_, **__: dict(published))

    theirs = maskrcnn_resnet50_fpn(weights=weights, min_size=160, max_size=192, box_score_thresh=1).eval()
    fc6, image = [], memes.drawing(1, (192, 160))
    theirs.roi_heads.box_head.fc6.register_forward_hook(lambda _, __, output: fc6.append(output.relu()))
    with torch.no_grad():
        theirs([to_tensor(image)])
    ours = TorchvisionDetector.from_recipe(TorchvisionRegions(short_side=160, long_side=192)).regions(image)
    assert ours.shape == (100, 1024)
    assert (
        torch.cdist(torch.tensor(ours).double(), fc6[0].double()).min(dim=1).values.max()
        < 1e-5 * fc6[0].norm(dim=1).min()
    )


def test_weights_that_cannot_be_downloaded_are_an_error(monkeypatch):
    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr(MaskRCNN_ResNet50_FPN_Weights, "get_state_dict", offline)
    with pytest.raises(ModelError, match=r"Cannot get Mask R-CNN's weights .* no route"):
        TorchvisionDetector.from_recipe(TorchvisionRegions())


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_that_does_not_fit_or_holds_code_is_an_error(tmp_path):
    settings = TorchvisionRegions(**tiny.MASK_RCNN | {"weights": str(tmp_path / "model.pth")})
    for content, cause in (({"other": torch.ones(1)}, "lacks"), ({"x": Trap(tmp_path / "ran")}, "runs no code")):
        torch.save(content, settings.weights)
        with pytest.raises(ModelError, match=cause):
            TorchvisionDetector.from_recipe(settings)
    assert not (tmp_path / "ran").exists()


def test_precomputed_features_are_found_by_stem_and_never_unpickled(tmp_path):
    good = np.random.default_rng(0).random((100, 2048), dtype=np.float32)
    np.save(tmp_path / "01234.npy", good)
    np.save(tmp_path / "narrow.npy", good[:, :1024])
    np.save(tmp_path / "nan.npy", good * np.nan)
    np.save(tmp_path / "pickled.npy", np.array([Trap(tmp_path / "ran")]))
    encoder = open_regions(PrecomputedRegions(folder=str(tmp_path)), MemoryCache(), CPU)
    np.testing.assert_array_equal(encoder.encode([decode_picture(memes.picture(1), "01234")])[0], good)
    faults = {
        "narrow": "shape",
        "nan": "not finite",
        "pickled": "Pickled",
        "gone": "no feature file",
        None: "new picture",
    }
    for stem, cause in faults.items():
        with pytest.raises(BadInputError, match=cause):
            encoder.encode([decode_picture(memes.picture(1), stem)])[0]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("extractor", ["torchvision", "detr"])
def test_a_built_detector_finds_the_regions_of_the_stock_one_in_every_lane(extractor, detr):
    encoder = open_regions(detr if extractor == "detr" else TorchvisionRegions(**tiny.MASK_RCNN), MemoryCache(), CPU)
    images = [memes.drawing(seed, (96 + 9 * seed, 80)) for seed in range(6)]
    with ThreadPoolExecutor(3) as threads:
        found = threads.map(encoder.detector.built(Engine(CPU)).regions, images)
    for image, regions in zip(images, found, strict=True):
        stock = encoder.detector.regions(image)
        np.testing.assert_allclose(regions, stock, atol=1e-4 * np.abs(stock).max())
