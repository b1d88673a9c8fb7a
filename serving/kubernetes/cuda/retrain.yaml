apiVersion: batch/v1
kind: CronJob
metadata:
  name: memesift-retrain
spec:
  schedule: "17 */6 * * *"  # the schema requires one, and it replaces that of ../cpu
  jobTemplate:
    spec:
      template:
        spec:
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: retrain
              env:
                - {name: MEMESIFT_DEVICE, value: cuda}  # a version that a CPU trained would be served in fp32
              resources:
                requests: {nvidia.com/gpu: "1"}
                limits: {nvidia.com/gpu: "1"}
