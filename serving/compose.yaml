# The service, a retrainer, PostgreSQL, Prometheus and Grafana on one machine. See docs/containers.md.
name: memesift

x-memesift: &memesift
  image: memesift:${TARGET:-cpu}
  pull_policy: never
  env_file:
    - path: settings.env
      required: false
  environment:
    MEMESIFT_DATABASE_URL: postgresql://memesift@postgres/memesift
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put one in serving/.env}
  extra_hosts: ["host.docker.internal:host-gateway"]  # for a judge on this machine
  volumes:
    - home:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: memesift
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put one in serving/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the server that first sets up the database answers on the socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memesift]
      interval: 5s
      start_period: 1m
    shm_size: 256mb
    restart: unless-stopped

  # The service does not start without a key, and Prometheus needs one. This makes it, once.
  first-key:
    <<: *memesift
    entrypoint: [sh, -c, "test -s /keys/prometheus.key || memesift keys create prometheus > /keys/prometheus.key"]
    volumes:
      - home:/data
      - keys:/keys
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  memesift:
    <<: *memesift
    build:
      context: ..
      target: ${TARGET:-cpu}
    ports:
      - ${LISTEN:-127.0.0.1}:8000:8000
      - ${LISTEN:-127.0.0.1}:50051:50051
    depends_on:
      first-key: {condition: service_completed_successfully}
    stop_grace_period: 2m

  retrainer:
    <<: *memesift
    command: [retrain, --every, "${RETRAIN_EVERY:-6h}", --json]
    cpu_shares: 2  # its low priority counts only within its own container
    healthcheck:
      disable: true
    depends_on:
      memesift: {condition: service_healthy}  # by then the encoders are in the volume

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=45d
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - keys:/keys:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    depends_on:
      first-key: {condition: service_completed_successfully}
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Put one in serving/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/memesift.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/memesift.yml:ro
      - ./compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/memesift.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/memesift.json:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    restart: unless-stopped

volumes:
  home:
  database:
  keys:
  prometheus:
  grafana:
