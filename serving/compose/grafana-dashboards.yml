apiVersion: 1
providers:
  - name: memesift
    type: file
    options:
      path: /etc/grafana/dashboards
