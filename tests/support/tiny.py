"""Real architectures at toy size, with seeded weights."""

import torch
import yaml
from transformers import (
    BertConfig,
    BertForPreTraining,
    BertTokenizer,
    DetrConfig,
    DetrForObjectDetection,
    ResNetConfig,
)

from tests.support import memes

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *memes.FILLER, *memes.BAD_WEATHER, *memes.GOOD_WEATHER]
SIZES = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "max_position_embeddings": 32,
    "initializer_range": 0.2,
}
SMALL_PICTURES = {"count": 4, "short_side": 64, "long_side": 96}
MASK_RCNN = {"extractor": "torchvision", "weights": "random", "backbone": "resnet18", "proposals": 12} | SMALL_PICTURES
SCHEDULE = {
    "updates": 80,
    "batch_size": 12,
    "micro_batch_size": 8,
    "learning_rate": 0.01,
    "warmup_updates": 5,
    "checkpoint_every": 40,
    "holdout": 0.2,
}


def save_bert(folder):
    torch.manual_seed(0)
    BertForPreTraining(BertConfig(**SIZES)).save_pretrained(folder)
    BertTokenizer(vocab={word: index for index, word in enumerate(VOCABULARY)}).save_pretrained(folder)
    return folder


def detr_regions(folder):
    """Saves a DETR, and returns the recipe's section. Its weights are under 1 MB, and `MASK_RCNN`'s are 115 MB."""
    torch.manual_seed(0)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 24], depths=[1] * 4, out_features=["stage4"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    DetrForObjectDetection(DetrConfig(backbone_config=backbone, num_queries=10, **sizes)).save_pretrained(folder)
    return {"extractor": "detr", "weights": str(folder)} | SMALL_PICTURES


def write_recipe(path, bert, regions=MASK_RCNN, **training):
    transformer = {"start_from": str(bert), "max_tokens": 16}
    recipe = {"regions": regions, "transformer": transformer, "training": SCHEDULE | training, "pseudo_labels": "paper"}
    path.write_text(yaml.safe_dump(recipe))
    return path


def detectron2_regions(folder, config="COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"):
    """Saves a seeded, narrow model as detectron2 itself would. Returns the recipe's section, and the model."""
    from detectron2 import model_zoo
    from detectron2.checkpoint import DetectionCheckpointer
    from detectron2.modeling import build_model

    overrides = {
        "MODEL.RESNETS.STEM_OUT_CHANNELS": 8,
        "MODEL.RESNETS.RES2_OUT_CHANNELS": 16,
        "MODEL.RESNETS.WIDTH_PER_GROUP": 4,
        "MODEL.FPN.OUT_CHANNELS": 16,
        "MODEL.ROI_BOX_HEAD.FC_DIM": 48,
        "MODEL.ROI_HEADS.NUM_CLASSES": 5,
        "MODEL.RPN.POST_NMS_TOPK_TEST": 12,
        "MODEL.PIXEL_STD": [57.0, 57.0, 57.0],
    }
    settings = model_zoo.get_config(config)
    settings.merge_from_list(["MODEL.DEVICE", "cpu", *[part for pair in overrides.items() for part in pair]])
    torch.manual_seed(0)
    model = build_model(settings).eval()
    for name, scale in model.state_dict().items():
        if name.endswith("conv3.norm.weight"):  # untrained, fifty layers would otherwise overflow
            scale.fill_(0.1)
    DetectionCheckpointer(model, str(folder), save_to_disk=True).save("model")
    section = {
        "extractor": "detectron2",
        "config": config,
        "weights": str(folder / "model.pth"),
        "overrides": overrides,
    }
    return section | SMALL_PICTURES, model
