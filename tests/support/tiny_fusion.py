"""Real SigLIP and CLIP architectures at toy size, and a starter made on them by the real builder."""

import torch
import yaml
from transformers import (
    BertTokenizer,
    CLIPConfig,
    CLIPImageProcessor,
    CLIPModel,
    SiglipConfig,
    SiglipImageProcessor,
    SiglipModel,
)

from tests.support import memes, tiny

MAX_TOKENS = 16
_TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
_TEXT = _TOWER | {"vocab_size": len(tiny.VOCABULARY), "max_position_embeddings": MAX_TOKENS}
_TOKENS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
_VISION = _TOWER | {"image_size": 32, "patch_size": 8}
_FRAMES = {
    "language": "en",
    "groups": {"weather": [[word] for word in memes.BAD_WEATHER]},
    "others": [[word] for word in memes.GOOD_WEATHER],
    "complaints": ["{0} again", "the (cat|dog) sees a {0}", "the cat sees a dog (when|sees) the cat sees a {0}"],
    "denials": ["the dog sees me"],
    "mentions": ["a picnic again", "the cat sees a dog (when|the cat sees a dog) the cat sees", "(some|two) new words"],
    "objections": ["me"],
    "endorsements": ["when {}"],
    "everyday": ["monday again"],
}


def save_towers(folder, kind="siglip"):
    torch.manual_seed(0)
    towers = {"text_config": _TEXT | _TOKENS, "vision_config": _VISION}
    if kind == "siglip":
        network, processor = SiglipModel(SiglipConfig(**towers)), SiglipImageProcessor(size={"height": 32, "width": 32})
    else:
        network = CLIPModel(CLIPConfig(**towers, projection_dim=24))
        processor = CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    BertTokenizer(vocab={word: index for index, word in enumerate(tiny.VOCABULARY)}).save_pretrained(folder)
    return folder


def write_recipe(path, towers, **more):
    path.write_text(yaml.safe_dump({"towers": {"name": str(towers)}} | more))
    return path


def write_starter_config(folder, towers, bert):
    """And the data that it names."""
    memes.write_set(folder / "sentences.jsonl", range(1000, 1400), pictures=False)
    memes.write_set(folder / "validation.jsonl", range(1400, 1440), pictures=False)
    memes.write_set(folder / "memes.jsonl", range(1600, 1640))
    (folder / "frames.yaml").write_text(yaml.safe_dump(_FRAMES))
    tuning = {"layers": 1, "rank": 4, "batch_size": 4, "max_tokens": 14, "disguised": 0.3}
    first_pass = {
        "sources": [{"file": "sentences.jsonl", "language": "en"}],
        "frames": [{"file": "frames.yaml", "sentences": 160}],
        "learning_rate": 0.02,
    }
    config = {
        "passes": [first_pass, first_pass | {"learning_rate": 0.002, "frames": []}],
        "validation": ["validation.jsonl"],
        "checks": ["memes.jsonl"],
        "languages": ["en"],
        "text_encoder": {"base": {"name": str(bert)}} | tuning,
        "towers": {"name": str(towers)},
        "prompts": {"sharpness": 10, "hateful": memes.BAD_WEATHER, "harmless": memes.GOOD_WEATHER},
        "mix": {"hateful_sentences": 0.3, "picture": {"prompts": 0.1, "bias": -1}, "both": {"text": 1, "bias": -1}},
        "notes": ["It knows only the weather."],
    }
    (folder / "starter.yaml").write_text(yaml.safe_dump(config))
    return folder / "starter.yaml"
