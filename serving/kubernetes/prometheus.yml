# For a Prometheus in the cluster, which may list pods and has a key mounted at this path.
scrape_configs:
  - job_name: memesift
    authorization:
      credentials_file: /etc/prometheus/memesift/prometheus.key
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=memesift,app.kubernetes.io/component=service
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: http, action: keep}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
