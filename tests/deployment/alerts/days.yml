# The alerts that take hours or days: promtool test rules tests/deployment/alerts/*.yml
rule_files: [../../../serving/monitoring/alerts.yml]
evaluation_interval: 3h

tests:
  - name: drift must be large and must last
    interval: 1h
    input_series:
      - {series: 'memesift_score_drift{instance="a"}', values: NaN 0.15x7 0.3x8}
      - {series: 'memesift_score_drift{instance="b"}', values: NaN 0.15x7 0.3x8}
    alert_rule_test:
      - {alertname: MemesiftScoresDrifted, eval_time: 8h, exp_alerts: []}
      - {alertname: MemesiftScoresDrifted, eval_time: 14h, exp_alerts: []}
      - alertname: MemesiftScoresDrifted
        eval_time: 16h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The live version's scores are 0.30 away from its first ones.
              runbook: docs/operations.md#memesiftscoresdrifted

  - name: precision is compared with its own past, however low that was
    interval: 1h
    input_series:
      - {series: 'memesift_audited_precision{instance="a"}', values: 0.08x339 0.06x11 0.04x20}
      - {series: 'memesift_audited_hateful{instance="a"}', values: 30x372}
      - {series: 'memesift_audited_labels{instance="a"}', values: 400x372}
    alert_rule_test:
      - {alertname: MemesiftPrecisionFell, eval_time: 351h, exp_alerts: []}
      - alertname: MemesiftPrecisionFell
        eval_time: 360h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Audited precision has fallen to 4%.
              runbook: docs/operations.md#memesiftprecisionfell

  - name: a past precision that rests on a few hateful answers proves nothing
    interval: 1h
    input_series:
      - {series: 'memesift_audited_precision{instance="a"}', values: 0.8x335 0.1x20}
      - {series: 'memesift_audited_hateful{instance="a"}', values: 5x356}
      - {series: 'memesift_audited_labels{instance="a"}', values: 400x356}
    alert_rule_test:
      - {alertname: MemesiftPrecisionFell, eval_time: 350h, exp_alerts: []}

  - name: nor does a present one that rests on a few answers
    interval: 1h
    input_series:
      - {series: 'memesift_audited_precision{instance="a"}', values: 0.8x335 0.1x20}
      - {series: 'memesift_audited_hateful{instance="a"}', values: 40x356}
      - {series: 'memesift_audited_labels{instance="a"}', values: 400x335 20x20}
    alert_rule_test:
      - {alertname: MemesiftPrecisionFell, eval_time: 350h, exp_alerts: []}

  - name: retraining is stale two days after a turn last ended well
    interval: 1h
    input_series:
      - {series: 'memesift_retrain_last_success_timestamp_seconds{instance="a"}', values: 3600x72}
      - {series: 'memesift_retrains_total{outcome="skipped"}', values: 1x72}
      - {series: 'memesift_retrains_total{outcome="promoted"}', values: 0x72}
    alert_rule_test:
      - {alertname: MemesiftRetrainStale, eval_time: 48h, exp_alerts: []}
      - alertname: MemesiftRetrainStale
        eval_time: 54h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No turn of retraining has ended well for 2d 5h 0m 0s.
              runbook: docs/operations.md#memesiftretrainstale
      - {alertname: MemesiftNeverRetrained, eval_time: 51h, exp_alerts: []}

  - name: a home whose turns have never ended well is not missed
    interval: 1h
    input_series:
      - {series: 'memesift_retrains_total{outcome="skipped"}', values: 0x72}
      - {series: 'memesift_retrains_total{outcome="failed"}', values: 0+1x72}
    alert_rule_test:
      - {alertname: MemesiftNeverRetrained, eval_time: 47h, exp_alerts: []}
      - alertname: MemesiftNeverRetrained
        eval_time: 51h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No turn of retraining has ever ended well.
              runbook: docs/operations.md#memesiftneverretrained

  - name: the early exit must miss a large share of the flagged posts, and more than a few
    interval: 1h
    input_series:
      - {series: 'memesift_policy_early_exits_total{policy="hate",outcome="missed"}', values: 0+1x24}
      - {series: 'memesift_policy_decisions_total{policy="hate",decision="review"}', values: 0+1000x24}
      - {series: 'memesift_policy_early_exits_total{policy="scams",outcome="missed"}', values: 0+1x24}
      - {series: 'memesift_policy_decisions_total{policy="scams",decision="review"}', values: 0+10000x24}
    alert_rule_test:
      - {alertname: MemesiftEarlyExitMisses, eval_time: 3h, exp_alerts: []}
      - alertname: MemesiftEarlyExitMisses
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: warning, policy: hate}
            exp_annotations:
              summary: The early exit misses posts that the full model of hate would flag.
              runbook: docs/operations.md#memesiftearlyexitmisses
