apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: memesift
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: memesift}
  maxReplicas: 4
  metrics:
    # A full GPU does not show in the cores' use. This needs a custom metrics API, such as prometheus-adapter.
    - type: Pods
      pods:
        metric: {name: memesift_queue_depth}
        target: {type: AverageValue, averageValue: "32"}
