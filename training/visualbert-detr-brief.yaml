# `visualbert-detr` cut to 100 small updates, so that the four stages of `memesift reproduce` fit an hour on a CPU.
format: 1
model: visualbert

regions:
  extractor: detr
  weights: facebook/detr-resnet-50
  revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
  count: 8
  short_side: 160
  long_side: 256

transformer:
  start_from: google-bert/bert-base-uncased
  revision: 86b5e0934494bd15c9632b12f734a8a67f723594
  max_tokens: 32

training:
  updates: 100
  batch_size: 8
  micro_batch_size: 8
  learning_rate: 5.0e-5
  warmup_updates: 10
  decay: linear
  checkpoint_every: 25
