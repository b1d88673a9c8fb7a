apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: memesift
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: memesift}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown:  # slowly, as a replica is costly to bring back
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
