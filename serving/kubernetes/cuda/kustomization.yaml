# All that ../cpu has, with a GPU for each replica and for retraining: kubectl apply --kustomize serving/kubernetes/cuda
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../cpu
images:
  - name: registry.example.com/memesift  # as ../cpu names it
    newTag: 0.1.0-cuda
patches:
  - path: deployment.yaml
  - path: autoscaler.yaml
  - path: retrain.yaml
