"""Builds the VisualBERT that training starts from, out of a VisualBERT checkpoint or a plain BERT one."""

import json
from typing import Any

from transformers import AutoTokenizer, VisualBertConfig, VisualBertForVisualReasoning

from memesift.models.visualbert.recipe import Transformer
from memesift.models.weights import State, download_error, find_file, load_checked, read_state
from memesift.schema.errors import ModelError

_COCO_PRETRAINED = {2048: "uclanlp/visualbert-vqa-coco-pre", 1024: "uclanlp/visualbert-nlvr2-coco-pre"}
_UNCASED_BERT = "google-bert/bert-base-uncased"
_SHARED_CONFIG = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
    "pad_token_id",
)


def start_network(settings: Transformer, region_width: int) -> tuple[Any, Any]:
    """Returns the network and its tokenizer. Layers that the checkpoint cannot have get random weights."""
    source = settings.start_from or _COCO_PRETRAINED.get(region_width)
    if source is None:
        raise ModelError(f"No pretrained VisualBERT takes regions {region_width} wide. Set start_from to a BERT.")
    found = _read_config(source, settings.revision)
    is_bert = found["model_type"] == "bert"
    if not is_bert and (width := found.get("visual_embedding_dim")) != region_width:
        raise ModelError(
            f"{source} takes regions {width} wide, but the extractor gives {region_width}. Change start_from."
        )
    config = VisualBertConfig(
        **{name: found[name] for name in _SHARED_CONFIG if name in found},
        visual_embedding_dim=region_width,
        num_labels=2,
    )
    if settings.max_tokens > config.max_position_embeddings:
        raise ModelError(f"{source} takes at most {config.max_position_embeddings} tokens. Lower max_tokens.")
    network = VisualBertForVisualReasoning(config)

    # Not from_pretrained: given a BERT checkpoint, it matches no tensor and raises nothing.
    state = read_state(find_file(source, ["model.safetensors", "pytorch_model.bin"], settings.revision))
    state = {_visualbert_key(key): tensor for key, tensor in state.items()}
    load_checked(
        network.visual_bert,
        _with_visual_embeddings(state) if is_bert else state,
        source,
        fresh=lambda key: is_bert and key.startswith(("embeddings.visual_projection.", "pooler.")),
        unused=lambda key: key.startswith(("cls.", "classifier.")) or key.endswith("position_ids"),
    )
    if settings.tokenizer or not is_bert:
        return network, _tokenizer(settings.tokenizer or _UNCASED_BERT, None, config.vocab_size)
    return network, _tokenizer(source, settings.revision, config.vocab_size)


def _read_config(source: str, revision: str | None) -> dict[str, Any]:
    try:
        config: dict[str, Any] = json.loads(find_file(source, ["config.json"], revision).read_bytes())
    except ValueError as error:
        raise ModelError(f"The config.json of {source} is not valid JSON: {error}") from None
    if config.get("model_type") not in ("bert", "visual_bert"):
        raise ModelError(f"{source} is a {config.get('model_type')} model. start_from takes a BERT or a VisualBERT.")
    return config


def _visualbert_key(key: str) -> str:
    key = key.removeprefix("visual_bert.").removeprefix("bert.")
    return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _with_visual_embeddings(state: State) -> State:
    """Adds the regions' segment and position embeddings as copies of the text's, as VisualBERT's authors do."""
    names = ("token_type_embeddings.weight", "position_embeddings.weight")
    return state | {
        f"embeddings.visual_{name}": state[f"embeddings.{name}"] for name in names if f"embeddings.{name}" in state
    }


def _tokenizer(source: str, revision: str | None, vocab_size: int) -> Any:
    find_file(source, ["tokenizer.json", "vocab.txt"], revision)  # with neither, transformers makes an empty one
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
    except (OSError, ValueError) as error:
        raise download_error(f"the tokenizer of {source}", error) from error
    if len(tokenizer) > vocab_size:
        raise ModelError(f"The tokenizer of {source} has {len(tokenizer)} tokens, but the model knows {vocab_size}.")
    return tokenizer
