"""Hugging Face classifiers at toy size, with seeded weights."""

import torch
import transformers
import yaml

from tests.support import memes, tiny

LABELS = ["fine", "storm", "hail"]


def save_text_classifier(folder):
    """It is trained to name the bad weather in a caption."""
    torch.manual_seed(0)
    config = transformers.BertConfig(**tiny.SIZES, id2label=dict(enumerate(LABELS)))
    network = transformers.BertForSequenceClassification(config).eval()
    captions = [*map(memes.caption, range(1000, 1060)), *(" ".join(memes.FILLER[:size] * 3) for size in range(1, 10))]
    captions += [f"{caption} {' '.join(memes.FILLER * 2)}" for caption in captions[:20]]
    captions += [f"{' '.join(memes.FILLER * 2)} {caption}" for caption in captions[:20]]
    labels = torch.tensor([1 if "storm" in caption else 2 if "hail" in caption else 0 for caption in captions])
    tokens = save_tokenizer(folder)(captions, padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(40):
        network(**tokens, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    network.save_pretrained(folder)
    return folder


def save_untrained(folder, architecture, labels=LABELS, **more):
    torch.manual_seed(0)
    more |= {"id2label": dict(enumerate(labels))}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    if architecture == "vit":
        config = transformers.ViTConfig(image_size=32, patch_size=8, initializer_range=0.2, **sizes, **more)
    elif architecture == "resnet":
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], **more)
    else:
        tokens = {"pad_token_id": 1 if architecture == "roberta" else None, "bos_token_id": 2, "eos_token_id": 3}
        config = transformers.AutoConfig.for_model(architecture, **tiny.SIZES, **tokens, **more)
    if architecture in ("vit", "resnet"):
        transformers.AutoModelForImageClassification.from_config(config).save_pretrained(folder)
        transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    else:
        transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
        save_tokenizer(folder)
    return folder


def save_tokenizer(folder):
    tokenizer = transformers.BertTokenizer(vocab={word: index for index, word in enumerate(tiny.VOCABULARY)})
    tokenizer.save_pretrained(folder)
    return tokenizer


def write_recipe(path, classifier, **more):
    path.write_text(yaml.safe_dump({"classifier": {"name": str(classifier)}, "hateful_labels": LABELS[1:]} | more))
    return path
