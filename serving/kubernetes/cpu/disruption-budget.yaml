apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: memesift
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: service}
