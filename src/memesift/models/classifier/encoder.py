"""Runs a pretrained classifier on the windows of a text or on the views of a picture."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForImageClassification,
    AutoModelForSequenceClassification,
)

from memesift.inputs.hub import local_copy
from memesift.models.cache import FeatureCache, Features
from memesift.models.classifier.recipe import ClassifierRecipe
from memesift.models.encoding import EncoderInputs, cached_features
from memesift.models.engine import Engine
from memesift.models.pretrained import identify, load_frozen, load_part, load_tokenizer, pixel_values
from memesift.models.text_windows import WindowTokenizer, window_digest
from memesift.schema.errors import ModelError
from memesift.schema.meme import Meme, Picture

_RESERVED_POSITIONS = 2  # RoBERTa and its relatives number their positions from 2


class ClassifierEncoder(ABC):
    """An input's features are the logits of all labels, followed by the mean of the last hidden layer.

    The hidden layer is there to find similar memes. The network keeps its stock layers and runs in fp32, because the
    engine's faster layers assume things that an unknown architecture may not meet.
    """

    READS: ClassVar[str]
    """The part of a meme that it reads, as messages name it."""
    AUTO_CLASS: ClassVar[Any]

    def __init__(self, recipe: ClassifierRecipe, config: Any, cache: FeatureCache, engine: Engine) -> None:
        self.config = config
        self.engine = engine
        self.identity = f"classifier-{identify(recipe.classifier)}"
        self._source = recipe.classifier
        self._cache = cache

    @abstractmethod
    def inputs(self, meme: Meme) -> Mapping[str, Any]:
        """Returns the meme's windows or views by cache key. There are none if it lacks the part that is read."""

    @abstractmethod
    def _arguments(self, window_or_view: Any) -> Mapping[str, Tensor]:
        """Returns the network's arguments, as a batch of one."""

    def features(self, inputs: Mapping[str, Any]) -> dict[str, Features]:
        wanted = EncoderInputs(inputs, lambda: partial(self._encode, self._network))
        return cached_features(self._cache, self.engine, wanted)

    @cached_property
    def _network(self) -> Any:
        return load_frozen(self._source, self.AUTO_CLASS, use_safetensors=True).to(self.engine.device)

    def _encode(self, network: Any, inputs: Sequence[Any]) -> list[Features]:
        """Takes one input at a time, because some networks have no padding token or do not mask it."""
        features = []
        for arguments in self.engine.prepare(self._arguments, inputs):
            on_device = {name: tensor.to(self.engine.device) for name, tensor in arguments.items()}
            output = network(**on_device, output_hidden_states=True, return_dict=True)
            features.append(torch.cat([output.logits[0], _mean_hidden_state(output)]).cpu().numpy())
        return features


class TextEncoder(ClassifierEncoder):
    READS = "words"
    AUTO_CLASS = AutoModelForSequenceClassification

    def __init__(
        self, recipe: ClassifierRecipe, config: Any, cache: FeatureCache, engine: Engine, preprocessing: int
    ) -> None:
        super().__init__(recipe, config, cache, engine)
        tokenizer = load_tokenizer(recipe.classifier)
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:  # with no files, transformers makes an empty one
            raise ModelError(f"{recipe.classifier.name} has no tokenizer. Save it beside the weights.")
        max_tokens = min(recipe.max_tokens, tokenizer.model_max_length)
        if (positions := getattr(config, "max_position_embeddings", 0)) > 0:
            max_tokens = min(max_tokens, positions - _RESERVED_POSITIONS)
        self._tokenizer = WindowTokenizer(tokenizer, max_tokens, preprocessing)

    def inputs(self, meme: Meme) -> dict[str, str]:
        windows = self._tokenizer.windows(meme.text)
        return {f"{self.identity}/{window_digest(meme, window)}": window for window in windows}

    def _arguments(self, window: str) -> Mapping[str, Tensor]:
        return dict(self._tokenizer.encode([window]))


class PictureEncoder(ClassifierEncoder):
    READS = "picture"
    AUTO_CLASS = AutoModelForImageClassification

    def __init__(self, recipe: ClassifierRecipe, config: Any, cache: FeatureCache, engine: Engine) -> None:
        super().__init__(recipe, config, cache, engine)
        self._processor = load_part(AutoImageProcessor, recipe.classifier)

    def inputs(self, meme: Meme) -> dict[str, Picture]:
        views = meme.picture.views() if meme.picture else []
        return {f"{self.identity}/{view.digest}": view for view in views}

    def _arguments(self, view: Picture) -> Mapping[str, Tensor]:
        return {"pixel_values": pixel_values(self._processor, view)[None]}


def open_encoder(
    recipe: ClassifierRecipe, preprocessing: int, cache: FeatureCache, engine: Engine
) -> ClassifierEncoder:
    """Returns the encoder for the architecture that the classifier's config names. It reads no weights yet."""
    source = recipe.classifier
    config = load_part(AutoConfig, source)
    if not any(local_copy(source).glob("model*.safetensors")):
        raise ModelError(
            f"{source.name} has no model.safetensors. Load it with transformers, write it to a folder with "
            "save_pretrained, and name that folder in your recipe."
        )
    architecture = (config.architectures or [config.model_type])[0]
    if "ForSequenceClassification" in architecture:
        return TextEncoder(recipe, config, cache, engine, preprocessing)
    if "ForImageClassification" in architecture:
        return PictureEncoder(recipe, config, cache, engine)
    raise ModelError(
        f"{source.name} is a {architecture}. classifier takes a model for sequence classification or for image "
        "classification."
    )


def _mean_hidden_state(output: Any) -> Tensor:
    """Averages the last hidden layer over its tokens or pixels. The result is empty if the network reports none."""
    if not (layers := output.get("hidden_states") or output.get("encoder_hidden_states")):
        return torch.empty(0, device=output.logits.device)
    last: Tensor = layers[-1][0]  # (tokens, width), or (channels, height, width) from a convolutional network
    return last.mean(dim=(1, 2)) if last.dim() == 3 else torch.atleast_2d(last).mean(dim=0)
