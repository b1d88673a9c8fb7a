global:
  scrape_interval: 15s

rule_files:
  - /etc/prometheus/alerts.yml

scrape_configs:
  - job_name: memesift
    authorization:
      credentials_file: /keys/prometheus.key
    static_configs:
      - targets: ["memesift:8000"]
