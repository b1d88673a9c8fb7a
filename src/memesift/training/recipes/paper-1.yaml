# Setting 1 of "The Hateful Memes Challenge Next Move". Its "learning rate 0.3" is an MMF option that has no effect.
# Regions come from torchvision's Mask R-CNN. For the paper's own, pass --features with MMF's X-152 features.
format: 1
model: visualbert
pseudo_labels: paper

training:
  learning_rate: 5.0e-5
  updates: 3000
  batch_size: 32
  warmup_updates: 2000
  decay: linear
