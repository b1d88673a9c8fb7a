apiVersion: apps/v1
kind: Deployment
metadata:
  name: memesift
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: service}
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}  # there may be no spare GPU
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: memesift
          env:
            - {name: MEMESIFT_DEVICE, value: cuda}  # so that a replica that cannot use its GPU is never ready
          resources:  # the cores decode the pictures
            requests: {cpu: "4", memory: 8Gi, nvidia.com/gpu: "1"}
            limits: {memory: 12Gi, nvidia.com/gpu: "1"}
