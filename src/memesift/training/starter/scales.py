"""Measures the size of each input channel of the encoders' linear maps, which makes int8 more accurate."""

from collections.abc import Sequence

import torch

from memesift.models.engine.int8 import measuring_scales
from memesift.models.fusion.prior import Prior
from memesift.models.fusion.towers import TowerPair, Towers
from memesift.models.weights import State
from memesift.schema.meme import Meme


@torch.inference_mode()
def measure_scales(towers: Towers, prior: Prior, memes: Sequence[Meme]) -> State:
    networks = TowerPair(towers)
    networks.hate = prior.text_encoder()
    with measuring_scales(networks) as scales:
        for meme in memes:
            if meme.picture:
                networks.picture(towers.pixels(meme.picture)[None])
            for window in towers.windows(meme.text):
                networks.text(towers.tokens([window]))
                networks.hate([window])
    return scales
