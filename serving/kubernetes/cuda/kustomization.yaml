# All that ../cpu has, with a GPU for each replica: kubectl apply --kustomize serving/kubernetes/cuda
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../cpu
images:
  - name: registry.example.com/memesift  # as ../cpu names it
    newTag: cuda
patches:
  - path: deployment.yaml
  - path: autoscaler.yaml
