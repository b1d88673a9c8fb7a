# VisualBERT sized for a CPU: DETR's regions from a small picture, and a short schedule that starts from BERT.
format: 1
model: visualbert
seed: 0

regions:
  extractor: detr
  weights: facebook/detr-resnet-50
  revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
  count: 8
  short_side: 224
  long_side: 384

transformer:
  start_from: google-bert/bert-base-uncased
  revision: 86b5e0934494bd15c9632b12f734a8a67f723594
  max_tokens: 64

training:
  updates: 170
  batch_size: 16
  micro_batch_size: 8
  learning_rate: 5.0e-5
  warmup_updates: 17
  decay: linear
  checkpoint_every: 60
