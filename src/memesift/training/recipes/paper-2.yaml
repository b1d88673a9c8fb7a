# Setting 2 of "The Hateful Memes Challenge Next Move". Its "learning rate 0.6" is an MMF option that has no effect.
# Regions come from torchvision's Mask R-CNN. For the paper's own, pass --features with MMF's X-152 features.
format: 1
model: visualbert
pseudo_labels: paper

training:
  learning_rate: 5.0e-5
  updates: 3500
  batch_size: 80
  warmup_updates: 500
  decay: cosine
