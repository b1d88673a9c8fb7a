apiVersion: apps/v1
kind: Deployment
metadata:
  name: memesift
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: service}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  progressDeadlineSeconds: 1500  # a new replica downloads the encoders
  template:
    metadata:
      labels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: service}
    spec:
      enableServiceLinks: false  # or the Service would set MEMESIFT_PORT to a URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: memesift, app.kubernetes.io/component: service}
      initContainers:
        # The service does not start without a key. This is the place to make the first, so that no log holds it.
        - name: first-key
          image: memesift
          command: [tini, --, sh, -c]
          args:
            - |
              until memesift keys list --json | grep --quiet '"revoked_at": null'; do
                echo 'Waiting for a key: kubectl exec deploy/memesift -c first-key -- memesift keys create NAME --role admin'
                sleep 5
              done
          envFrom:
            - configMapRef: {name: memesift-settings}
            - secretRef: {name: memesift}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: memesift
          image: memesift
          args: [serve]
          envFrom:
            - configMapRef: {name: memesift-settings}
            - secretRef: {name: memesift}
          env:
            - name: MEMESIFT_THREADS  # or it would start one for each of the node's cores
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 50051}
          # The gateway is alive while it downloads and loads, and restarts TorchServe itself.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            preStop:  # requests go on coming until every node has heard that this replica is leaving
              exec: {command: [sleep, "10"]}
          resources:  # a swap holds two versions
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 5Gi}
            limits: {memory: 6Gi}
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
