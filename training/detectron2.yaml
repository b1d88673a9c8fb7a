# Regions from a detectron2 model, on the default schedule. Put the checkpoint that belongs to the config beside this
# file. detectron2's own checkpoints are pickles, so training needs --allow-pickle.
format: 1
model: visualbert

regions:
  extractor: detectron2
  config: COCO-InstanceSegmentation/mask_rcnn_X_101_32x8d_FPN_3x.yaml
  weights: ./model_final.pkl
  layer: fc6
