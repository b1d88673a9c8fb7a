# kubectl apply --kustomize serving/kubernetes/cpu. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - retrain.yaml
images:
  - name: memesift
    newName: registry.example.com/memesift
    newTag: 0.1.0-cpu  # never push a tag twice: one new pod would migrate the database under the rest
# Its name has a hash of its content, so a change restarts the replicas.
configMapGenerator:
  - name: memesift-settings
    literals:
      - MEMESIFT_STORAGE_URL=s3://your-bucket/memesift
      # For a judge, see docs/judge.md. MEMESIFT_JUDGE_KEY goes in the secret.
      # - MEMESIFT_JUDGE_URL=http://vllm:8000/v1
      # - MEMESIFT_JUDGE_MODEL=Qwen/Qwen3-VL-8B-Instruct
