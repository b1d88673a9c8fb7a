import pickle

import numpy as np
import pytest
import torch
import yaml

from memesift.models.cache import MemoryCache
from memesift.models.visualbert.recipe import Detectron2Regions
from memesift.models.visualbert.regions.encoder import open_regions
from memesift.schema.errors import ModelError
from tests.support import maskrcnn_benchmark, memes, tiny

pytestmark = pytest.mark.detectron2


def open_section(section, **options):
    return open_regions(Detectron2Regions(**section), MemoryCache(), torch.device("cpu"), **options)


def test_the_vectors_are_fc6_of_detectron2s_own_pass_over_bgr_pixels(tmp_path):
    section, model = tiny.detectron2_regions(tmp_path)
    fc6, picture = [], memes.meme(1).picture
    model.roi_heads.box_head.fc_relu1.register_forward_hook(lambda _, __, output: fc6.append(output))
    with torch.no_grad():
        model([{"image": torch.tensor(np.asarray(picture.pixels())[:, :, ::-1].copy()).permute(2, 0, 1)}])
    ours = open_section(section | {"short_side": 80, "long_side": 96}).encode([picture])[0]
    assert ours.shape == (4, 48)
    assert all(any(np.allclose(vector, theirs, atol=1e-5) for theirs in fc6[0]) for vector in ours)


@pytest.mark.parametrize(
    ("config", "width"),
    [
        ("COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml", 48),
        ("COCO-Detection/faster_rcnn_R_50_C4_1x.yaml", 128),
        ("COCO-Detection/faster_rcnn_R_50_DC5_1x.yaml", 48),
        ("Misc/cascade_mask_rcnn_R_50_FPN_1x.yaml", 48),
    ],
)
def test_each_kind_of_box_head_works_and_travels_in_an_archive(config, width, tmp_path):
    section, _ = tiny.detectron2_regions(tmp_path, config)
    made, picture = open_section(section), memes.meme(1).picture
    made.save(tmp_path)
    loaded = open_section(section | {"config": "gone.yaml", "weights": "gone.pth"}, saved=tmp_path)
    assert (loaded.identity, made.width, made.encode([picture])[0].shape) == (made.identity, width, (4, width))
    np.testing.assert_array_equal(loaded.encode([picture])[0], made.encode([picture])[0])


def test_a_python_config_works_too(tmp_path):
    from detectron2 import model_zoo
    from detectron2.config import instantiate

    config = "common/models/mask_rcnn_fpn.py"
    lazy = model_zoo.get_config(config).model
    lazy.roi_heads.box_head.fc_dims = [16, 1024]
    state = instantiate(lazy).state_dict()
    torch.save(
        {name: value * 0.1 if "conv3.norm.weight" in name else value for name, value in state.items()},
        tmp_path / "m.pth",
    )
    overrides = {"model.roi_heads.box_head.fc_dims": [16, 1024]}
    section = {"extractor": "detectron2", "config": config, "weights": str(tmp_path / "m.pth"), "overrides": overrides}
    made = open_section(section | tiny.SMALL_PICTURES)
    made.save(tmp_path)
    assert open_section(section | tiny.SMALL_PICTURES, saved=tmp_path).identity == made.identity
    assert made.encode([memes.meme(1).picture])[0].shape == (4, 16)


def test_a_pickle_is_read_only_with_consent(tmp_path):
    section, model = tiny.detectron2_regions(tmp_path)
    arrays = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "Detectron2 Model Zoo"}))
    pickled = section | {"weights": str(tmp_path / "model.pkl")}
    with pytest.raises(ModelError, match="--allow-pickle"):
        open_section(pickled)
    assert open_section(pickled, allow_pickle=True).identity == open_section(section).identity


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": "COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml"}, "lacks"),
        ({"overrides": {}}, "size mismatch"),
        ({"config": "COCO-Detection/fast_rcnn_R_50_FPN_1x.yaml"}, "proposal network"),
        ({"config": "nowhere.yaml"}, "model zoo"),
    ],
)
def test_a_config_that_does_not_fit_is_an_error(change, cause, tmp_path):
    with pytest.raises(ModelError, match=cause):
        open_section(tiny.detectron2_regions(tmp_path)[0] | change)


def x152_section(folder):
    return {"extractor": "detectron2", "config": str(folder / "x152.yaml"), "weights": str(folder / "x152.pth")}


@torch.inference_mode()
def test_mmfs_x152_gives_what_maskrcnn_benchmark_computes_and_travels_in_an_archive(tmp_path):
    state, picture = maskrcnn_benchmark.save_x152(tmp_path), memes.meme(1).picture
    made = open_section(x152_section(tmp_path))
    assert (made.width, min(made.detector.pixels(picture.pixels()).shape[1:])) == (2048, 800)

    pixels = torch.randint(256, (3, 250, 300)).float()
    boxes, probabilities, fc6 = maskrcnn_benchmark.forward(state, pixels)
    ours = made.detector.propose(pixels)
    torch.testing.assert_close(ours.boxes - torch.tensor([0, 0, 1, 1]), boxes, atol=0.01, rtol=0)
    torch.testing.assert_close(ours.scores, probabilities[:, 1:], atol=0, rtol=0.01)
    torch.testing.assert_close(ours.vectors, fc6, atol=0.001, rtol=0)

    made.save(tmp_path)
    loaded = open_section(x152_section(tmp_path / "gone"), saved=tmp_path)
    assert (loaded.identity, made.encode([picture])[0].shape) == (made.identity, (100, 2048))
    np.testing.assert_array_equal(loaded.encode([picture])[0], made.encode([picture])[0])


def test_the_converted_anchors_are_those_that_faster_rcnn_published():
    from memesift.models.visualbert.regions.maskrcnn_benchmark import MaskrcnnBenchmarkAnchors

    generator = MaskrcnnBenchmarkAnchors(sizes=[[128]], aspect_ratios=[[0.5, 1, 2]], strides=[16], offset=0)
    [anchors] = generator([torch.zeros(1, 1, 1, 1)])
    counted_from_one = [[-83, -39, 100, 56], [-55, -55, 72, 72], [-35, -79, 52, 96]]
    assert (anchors.tensor + torch.tensor([1, 1, 0, 0])).tolist() == counted_from_one


def test_a_maskrcnn_benchmark_model_without_a_pyramid_is_refused(tmp_path):
    (tmp_path / "x152.yaml").write_text("MODEL: {BACKBONE: {CONV_BODY: R-50-C4}}")
    with pytest.raises(ModelError, match="only an FPN"):
        open_section(x152_section(tmp_path))


@pytest.mark.parametrize(
    ("base", "heads"),
    [("FPN", "AttributeStandardROIHeads"), ("DC5", "AttributeStandardROIHeads"), ("C4", "AttributeRes5ROIHeads")],
)
def test_a_grid_feats_vqa_model_is_read_without_its_attributes_and_at_its_own_size(base, heads, tmp_path):
    from detectron2 import model_zoo

    section, model = tiny.detectron2_regions(tmp_path, f"COCO-Detection/faster_rcnn_R_50_{base}_1x.yaml")
    attributes = {"roi_heads.attribute_predictor.attr_score.weight": torch.zeros(400, 512)}
    torch.save({"model": model.state_dict() | attributes}, tmp_path / "grid.pth")
    names = {"ROI_HEADS": {"NAME": heads}, "ROI_BOX_HEAD": {"NAME": "AttributeFastRCNNConvFCHead"}}
    config = {
        "_BASE_": model_zoo.get_config_file(section["config"]),
        "MODEL": {"ATTRIBUTE_ON": True} | names,
        "INPUT": {"MIN_SIZE_TEST": 600, "MAX_SIZE_TEST": 1000},
    }
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump(config))
    grid = section | {"config": str(tmp_path / "grid.yaml"), "weights": str(tmp_path / "grid.pth")}
    picture = memes.meme(1).picture
    np.testing.assert_array_equal(open_section(grid).encode([picture]), open_section(section).encode([picture]))
    detector = open_section({name: grid[name] for name in grid.keys() - tiny.SMALL_PICTURES.keys()}).detector
    sizes = [detector.pixels(picture.pixels().resize(size)).shape[1:] for size in ((50, 50), (200, 50))]
    assert sizes == [(600, 600), (250, 1000)]
