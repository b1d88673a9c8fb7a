# The paper's extractor, MMF's X-152, on the paper's setting 2. Put MMF's two files beside this one:
# docs/visualbert.md says where they are.
format: 1
model: visualbert
pseudo_labels: paper

regions:
  extractor: detectron2
  config: ./detectron_model_x152.yaml
  weights: ./detectron_model_x152.pth
  layer: fc6
