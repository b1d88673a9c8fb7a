# The paper's method: Mask R-CNN regions into VisualBERT, with its better schedule. Sized for a GPU.
format: 1
model: visualbert
seed: 0
pseudo_labels: paper

regions:
  extractor: torchvision
  weights: COCO_V1
  count: 100
  nms_iou: 0.5
  short_side: 800
  long_side: 1333

transformer:
  start_from: null  # the COCO-pretrained VisualBERT as wide as the regions: here uclanlp/visualbert-nlvr2-coco-pre
  max_tokens: 128

training:
  updates: 3500
  batch_size: 80
  micro_batch_size: 16
  learning_rate: 5.0e-5
  warmup_updates: 500
  decay: cosine
  checkpoint_every: 250
