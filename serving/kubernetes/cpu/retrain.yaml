apiVersion: batch/v1
kind: CronJob
metadata:
  name: memesift-retrain
spec:
  schedule: "17 */6 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 0  # it also fails while a retrain from elsewhere runs. The next turn is the retry
      activeDeadlineSeconds: 72000  # or one that hangs would keep all later ones from starting
      template:
        metadata:
          labels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: retrain}
        spec:
          restartPolicy: Never
          enableServiceLinks: false  # or the Service would set MEMESIFT_PORT to a URL
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: retrain
              image: memesift
              args: [retrain, --json]
              envFrom:
                - configMapRef: {name: memesift-settings}
                - secretRef: {name: memesift}
              env:
                - name: OMP_NUM_THREADS  # or it would start one for each of the node's cores
                  valueFrom:
                    resourceFieldRef: {resource: requests.cpu}
              resources:
                requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 5Gi}
                limits: {memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: home, mountPath: /data}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: home, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
