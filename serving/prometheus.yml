# Scrapes a memesift on this machine: prometheus --config.file=serving/prometheus.yml
global:
  scrape_interval: 15s

scrape_configs:
  - job_name: memesift
    static_configs:
      - targets: ["127.0.0.1:8000"]
