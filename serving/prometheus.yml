# Scrapes a memesift on this machine: prometheus --config.file=serving/prometheus.yml
global:
  scrape_interval: 15s

rule_files:
  - monitoring/alerts.yml

scrape_configs:
  - job_name: memesift
    static_configs:
      - targets: ["127.0.0.1:8000"]
    # Once the service has a key, /metrics needs one. Make it, and uncomment these lines:
    #   memesift keys create prometheus > serving/prometheus.key
    # authorization:
    #   credentials_file: prometheus.key
