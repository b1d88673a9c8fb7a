"""A version of the real size with seeded weights, and harmless generated memes, for a machine with no network."""

import json
import os
import string
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from torch.nn.functional import normalize

from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.pairing import PARTS
from memesift.models.fusion.prior import FOLDER, Mix, Prior, PriorSettings
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.fusion.towers import Towers
from memesift.models.pretrained import identify
from memesift.models.visualbert.recipe import Schedule, TorchvisionRegions, Transformer, VisualBertRecipe
from memesift.models.visualbert.regions.maskrcnn import TorchvisionDetector
from memesift.schema.meme import Meme, Picture
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.settings import Settings
from memesift.training.starter.adapters import trained_state
from memesift.training.starter.scales import measure_scales
from memesift.training.train import train, untrained_model

_WORDS = [first + second for first in string.ascii_lowercase for second in string.ascii_lowercase]
_TOKENS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *_WORDS]
_WORDS_IN_A_MEME, _PICTURE = 24, (640, 480)
_TRAINED_ON, _VALIDATED_ON = 6, 2
_TINY_TRANSFORMER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
_TINY_DETECTOR = {"backbone": "resnet18", "proposals": 12, "count": 4, "short_side": 64, "long_side": 96}


def publish(kind: str, work: Path, memes: int, tiny: bool) -> Path:
    """Publishes a version in a home in `work`, which becomes the usual one. Returns a file of memes."""
    os.environ["MEMESIFT_HOME"] = str(work / "home")
    torch.manual_seed(0)
    recipe = _fusion(work, tiny) if kind == "fusion" else _visualbert(work, tiny)
    home = Home(Settings.load(starter=str(work)))
    labelled, validation = (Rows(_memes(work, size), Layout(), labelled=True) for size in (_TRAINED_ON, _VALIDATED_ON))
    train(home, recipe, [labelled], validation, publish=True)
    # Whether or not it passed its check, which means nothing with these weights.
    os.environ["MEMESIFT_PRECISION"] = untrained_model(home, recipe).engine.precision
    return _memes(work, memes)


def _fusion(work: Path, tiny: bool) -> FusionRecipe:
    """SigLIP 2 base, and a starter on XLM-R base."""
    sizes = _TINY_TRANSFORMER if tiny else {}
    words = sizes | {"vocab_size": len(_TOKENS)}  # a vocabulary's size changes no work, and takes time to write
    config = transformers.SiglipConfig(text_config=words, vision_config=sizes)
    towers, text = _saved(transformers.SiglipModel(config), work / "towers"), transformers.XLMRobertaConfig(**words)
    transformers.SiglipImageProcessor(resample=Image.Resampling.BILINEAR).save_pretrained(towers.name)
    network = transformers.XLMRobertaModel(text).requires_grad_(False)
    mixes = dict.fromkeys(PARTS, Mix(prompts=1, text=1, bias=0))
    settings = PriorSettings(
        text_encoder=_saved(network, work / "xlm-r"),
        text_steps=["name_emoji", "respell"],
        towers=identify(towers),
        sharpness=1,
        mixes=mixes,
    )
    directions = {name: normalize(torch.randn(1, text.hidden_size)) for name in ("hateful", "harmless")}
    prior = Prior(settings, trained_state(HateEncoder(network, None)), directions, {}, settings.towers)
    noise = Picture("", lambda: Image.effect_noise(_PICTURE, 64).convert("RGB"))
    prior.scales = measure_scales(Towers(towers), prior, [Meme(noise, " ".join(_WORDS[:_WORDS_IN_A_MEME]), "")])
    prior.save(work / FOLDER)
    return FusionRecipe(name="fusion, with random weights", towers=towers)


def _visualbert(work: Path, tiny: bool) -> VisualBertRecipe:
    """The paper's: Mask R-CNN on a ResNet-50, at 800 pixels and with 100 regions, and BERT base."""
    sizes = _TINY_DETECTOR if tiny else {}
    state = TorchvisionDetector.from_recipe(TorchvisionRegions(weights="random", **sizes)).network.state_dict()
    for name, scale in state.items():
        if name.endswith("bn3.weight"):  # untrained, fifty layers would blow up, and leave few boxes in the picture
            scale.fill_(0.1)
    save_file(state, work / "detector.safetensors")
    bert = _saved(transformers.BertModel(transformers.BertConfig(**_TINY_TRANSFORMER if tiny else {})), work / "bert")
    return VisualBertRecipe(
        name="visualbert, with random weights",
        regions=TorchvisionRegions(weights=str(work / "detector.safetensors"), **sizes),
        transformer=Transformer(start_from=bert.name),
        training=Schedule(updates=1, warmup_updates=0, batch_size=2, holdout=0.3),
    )


def _saved(network: transformers.PreTrainedModel, folder: Path) -> Pretrained:
    network.save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: index for index, token in enumerate(_TOKENS)}).save_pretrained(folder)
    return Pretrained(name=str(folder))


def _memes(work: Path, count: int) -> Path:
    """Writes a data file of blurs of colour, each with nonsense words."""
    draw, lines = np.random.default_rng(count), []
    for number in range(count):
        picture = Image.fromarray(draw.integers(256, size=(24, 32, 3), dtype=np.uint8)).resize(_PICTURE)
        picture.save(path := work / f"{count}-{number}.jpg")
        lines.append({"img": path.name, "text": " ".join(draw.choice(_WORDS, _WORDS_IN_A_MEME)), "label": number % 2})
    (work / f"{count}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return work / f"{count}.jsonl"
