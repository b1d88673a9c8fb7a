import numpy as np
import pytest
from PIL import Image
from transformers import CLIPImageProcessor, SiglipImageProcessor, ViTImageProcessor

from memesift.models.pretrained import pixel_values
from memesift.schema.meme import Picture

PROCESSORS = {
    "siglip": SiglipImageProcessor(),
    "siglip 2": SiglipImageProcessor(resample=Image.Resampling.BILINEAR),
    "clip": CLIPImageProcessor(),
    "clip that only crops": CLIPImageProcessor(do_resize=False),
    "vit": ViTImageProcessor(),
}


@pytest.mark.parametrize("processor", PROCESSORS.values(), ids=PROCESSORS)
def test_a_picture_of_any_size_gets_exactly_the_processors_own_values(processor):
    for width, height in [(1, 1), (3, 40), (40, 3), (224, 224), (224, 500), (97, 81), (1031, 777)]:
        image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
        [expected] = processor(images=[image], return_tensors="pt")["pixel_values"]
        assert pixel_values(processor, Picture("", image.copy)).equal(expected)
