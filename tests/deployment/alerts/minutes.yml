# The alerts that take minutes: promtool test rules tests/deployment/alerts/*.yml
rule_files: [../../../serving/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the service is down only when its last replica is
    interval: 1m
    input_series:
      - {series: 'memesift_ready{instance="a"}', values: 1x4 0x30}
      - {series: 'memesift_ready{instance="b"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: MemesiftDown, eval_time: 9m, exp_alerts: []}
      - {alertname: MemesiftDown, eval_time: 11m, exp_alerts: []}
      - alertname: MemesiftDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica can score, or none can be scraped.
              runbook: docs/operations.md#memesiftdown

  - name: a replica is down whether it is unready or silent
    interval: 1m
    input_series:
      - {series: 'up{job="memesift", instance="a"}', values: 1x30}
      - {series: 'up{job="memesift", instance="b"}', values: 1x30}
      - {series: 'up{job="memesift", instance="c"}', values: 0x30}
      - {series: 'up{job="other", instance="d"}', values: 0x30}
      - {series: 'memesift_ready{instance="a"}', values: 1x30}
      - {series: 'memesift_ready{instance="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: MemesiftReplicaDown, eval_time: 19m, exp_alerts: []}
      - alertname: MemesiftReplicaDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: b cannot score, or cannot be scraped.
              runbook: docs/operations.md#memesiftreplicadown
          - exp_labels: {severity: warning, instance: c}
            exp_annotations:
              summary: c cannot score, or cannot be scraped.
              runbook: docs/operations.md#memesiftreplicadown

  - name: our errors count, and the callers' do not
    interval: 1m
    input_series:
      - {series: 'memesift_requests_total{instance="a", outcome="ok"}', values: 0+50x60}
      - {series: 'memesift_requests_total{instance="a", outcome="bad_picture"}', values: 0+25x60}
      - {series: 'memesift_requests_total{instance="a", outcome="rate_limited"}', values: 0+20x60}
      - {series: 'memesift_requests_total{instance="b", outcome="not_ready"}', values: 0x20 5+5x39}
    alert_rule_test:
      - {alertname: MemesiftErrors, eval_time: 20m, exp_alerts: []}
      - {alertname: MemesiftErrors, eval_time: 28m, exp_alerts: []}
      - alertname: MemesiftErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 5% of requests fail through no fault of the caller.
              runbook: docs/operations.md#memesifterrors
      - {alertname: MemesiftOverloaded, eval_time: 40m, exp_alerts: []}

  - name: a worker's restart is over too soon to be an alert
    interval: 1m
    input_series:
      - {series: 'memesift_requests_total{instance="a", outcome="ok"}', values: 0+100x30}
      - {series: 'memesift_requests_total{instance="a", outcome="not_ready"}', values: 0x5 50x24}
    alert_rule_test:
      - {alertname: MemesiftErrors, eval_time: 10m, exp_alerts: []}
      - {alertname: MemesiftErrors, eval_time: 17m, exp_alerts: []}

  - name: a model that fails within batches counts, and bad pictures do not
    interval: 1m
    input_series:
      - {series: 'memesift_decisions_total{instance="a", decision="allow"}', values: 0+50x30}
      - {series: 'memesift_refusals_total{instance="a", code="bad_picture"}', values: 0+50x30}
      - {series: 'memesift_refusals_total{instance="a", code="internal"}', values: 0x30}
      - {series: 'memesift_decisions_total{instance="b", decision="allow"}', values: 0x30}
      - {series: 'memesift_refusals_total{instance="b", code="internal"}', values: 0+64x30}
    alert_rule_test:
      - {alertname: MemesiftMemesFailing, eval_time: 9m, exp_alerts: []}
      - alertname: MemesiftMemesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations:
              summary: The model fails on 100% of the memes that b gets.
              runbook: docs/operations.md#memesiftmemesfailing

  - name: a full queue is overload, not an error
    interval: 1m
    input_series:
      - {series: 'memesift_requests_total{instance="a", outcome="ok"}', values: 0+90x30}
      - {series: 'memesift_requests_total{instance="a", outcome="overloaded"}', values: 0+10x30}
    alert_rule_test:
      - {alertname: MemesiftOverloaded, eval_time: 9m, exp_alerts: []}
      - alertname: MemesiftOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 10% of requests meet a full queue.
              runbook: docs/operations.md#memesiftoverloaded
      - {alertname: MemesiftErrors, eval_time: 15m, exp_alerts: []}

  - name: requests are slow once over one in twenty is
    interval: 1m
    input_series:
      - {series: 'memesift_request_seconds_bucket{le="5"}', values: 0+98x30 3030+90x29}
      - {series: 'memesift_request_seconds_bucket{le="10"}', values: 0+100x60}
      - {series: 'memesift_request_seconds_bucket{le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: MemesiftSlow, eval_time: 30m, exp_alerts: []}
      - {alertname: MemesiftSlow, eval_time: 45m, exp_alerts: []}
      - alertname: MemesiftSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One request in twenty takes over 7.5 s.
              runbook: docs/operations.md#memesiftslow

  - name: the store fails when verdicts are not stored, or when a scrape cannot read it
    interval: 1m
    input_series:
      - {series: 'memesift_warnings_total{instance="a", warning="not_stored"}', values: 0+3x20}
      - {series: 'memesift_warnings_total{instance="c", warning="no_text"}', values: 0+3x20}
      - {series: 'memesift_ready{instance="a"}', values: 1x20}
      - {series: 'memesift_ready{instance="b"}', values: 1x20}
      - {series: 'memesift_ready{instance="c"}', values: 1x20}
      - {series: 'memesift_audited_labels{instance="a"}', values: 0x20}
      - {series: 'memesift_audited_labels{instance="c"}', values: 0x20}
    alert_rule_test:
      - {alertname: MemesiftStoreFailing, eval_time: 9m, exp_alerts: []}
      - alertname: MemesiftStoreFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot read or write the store.
              runbook: docs/operations.md#memesiftstorefailing
          - exp_labels: {severity: critical, instance: b}
            exp_annotations:
              summary: b cannot read or write the store.
              runbook: docs/operations.md#memesiftstorefailing

  - name: one meme that ends two workers is not an alert, and more failures are
    interval: 1m
    input_series:
      - {series: 'memesift_failed_batches_total{instance="a"}', values: 0x9 2x60}
      - {series: 'memesift_torchserve_restarts_total{instance="a"}', values: 0x19 2x50}
    alert_rule_test:
      - {alertname: MemesiftWorkersFailing, eval_time: 19m, exp_alerts: []}
      - alertname: MemesiftWorkersFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Workers or TorchServe keep failing on a.
              runbook: docs/operations.md#memesiftworkersfailing
      - {alertname: MemesiftWorkersFailing, eval_time: 55m, exp_alerts: []}

  - name: a load that fails once is not an alert, and one that goes on failing is
    interval: 4m
    input_series:
      - {series: 'memesift_model_loads_total{instance="a", outcome="failed"}', values: 0 1x9}
      - {series: 'memesift_model_loads_total{instance="b", outcome="failed"}', values: 0+1x10}
      - {series: 'memesift_model_loads_total{instance="c", outcome="ok"}', values: 0+1x10}
    alert_rule_test:
      - alertname: MemesiftLoadFailing
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: b cannot load the live version.
              runbook: docs/operations.md#memesiftloadfailing

  - name: an old appeal is one alert on any number of replicas, and an old lesson is none
    interval: 1m
    input_series:
      - {series: 'memesift_review_queue_age_seconds{instance="a", kind="appeal"}', values: 90000x20}
      - {series: 'memesift_review_queue_age_seconds{instance="b", kind="appeal"}', values: 90000x20}
      - {series: 'memesift_review_queue_age_seconds{instance="a", kind="report"}', values: 50000x20}
      - {series: 'memesift_review_queue_age_seconds{instance="b", kind="report"}', values: 50000x20}
      - {series: 'memesift_review_queue_age_seconds{instance="a", kind="lesson"}', values: 500000x20}
    alert_rule_test:
      - alertname: MemesiftReviewsWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: appeal}
            exp_annotations:
              summary: A question of the kind appeal has waited 1d 1h 0m 0s.
              runbook: docs/operations.md#memesiftreviewswaiting

  - name: the webhook is behind after a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'memesift_webhook_backlog_age_seconds{instance="a"}', values: 0+60x30}
      - {series: 'memesift_webhook_backlog_age_seconds{instance="b"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: MemesiftWebhookBehind, eval_time: 19m, exp_alerts: []}
      - alertname: MemesiftWebhookBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An event has waited 30m 0s for the webhook to take it.
              runbook: docs/operations.md#memesiftwebhookbehind

  - name: two failed turns in a row are an alert, until one ends well
    interval: 1m
    input_series:
      - {series: 'memesift_retrain_failures_in_a_row{instance="a"}', values: 1x9 2x9 0x9}
      - {series: 'memesift_retrain_failures_in_a_row{instance="b"}', values: 1x9 2x9 0x9}
    alert_rule_test:
      - {alertname: MemesiftRetrainFailing, eval_time: 9m, exp_alerts: []}
      - alertname: MemesiftRetrainFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The last 2 turns of retraining failed.
              runbook: docs/operations.md#memesiftretrainfailing
      - {alertname: MemesiftRetrainFailing, eval_time: 21m, exp_alerts: []}

  - name: an urgent post may wait a quarter of an hour, and is one alert on any number of replicas
    interval: 1m
    input_series:
      - {series: 'memesift_urgent_review_age_seconds{instance="a"}', values: 0+60x20 0}
      - {series: 'memesift_urgent_review_age_seconds{instance="b"}', values: 0+60x20 0}
    alert_rule_test:
      - {alertname: MemesiftUrgentReviewsWaiting, eval_time: 15m, exp_alerts: []}
      - alertname: MemesiftUrgentReviewsWaiting
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A post under an urgent policy has waited 18m 0s for a moderator.
              runbook: docs/operations.md#memesifturgentreviewswaiting
      - {alertname: MemesiftUrgentReviewsWaiting, eval_time: 21m, exp_alerts: []}

  - name: a policy may be unavailable while its model loads, and not for longer
    interval: 1m
    input_series:
      - {series: 'memesift_warnings_total{instance="a", warning="policy_unavailable"}', values: 0+10x3 30x20}
      - {series: 'memesift_warnings_total{instance="b", warning="policy_unavailable"}', values: 0+10x24}
    alert_rule_test:
      - alertname: MemesiftPolicyUnavailable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations:
              summary: b cannot score a policy, so it sends every post to review.
              runbook: docs/operations.md#memesiftpolicyunavailable

  - name: a raid is an alert at once, on any number of replicas, until it is settled
    interval: 1m
    input_series:
      - {series: 'memesift_raids_open{instance="a"}', values: 0x2 1x2 0x2}
      - {series: 'memesift_raids_open{instance="b"}', values: 0x2 1x2 0x2}
    alert_rule_test:
      - {alertname: MemesiftRaid, eval_time: 2m, exp_alerts: []}
      - alertname: MemesiftRaid
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Raids that wait for a moderator: 1."
              runbook: docs/operations.md#memesiftraid
      - {alertname: MemesiftRaid, eval_time: 6m, exp_alerts: []}

  - name: a picture that is held for an admin is an alert until it is decided
    interval: 1m
    input_series:
      - {series: 'memesift_quarantines_held{instance="a"}', values: 0x2 2x2 0x2}
    alert_rule_test:
      - {alertname: MemesiftQuarantineHeld, eval_time: 2m, exp_alerts: []}
      - alertname: MemesiftQuarantineHeld
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Pictures that may be copies of one in quarantine, and wait for an admin: 2."
              runbook: docs/operations.md#memesiftquarantineheld
      - {alertname: MemesiftQuarantineHeld, eval_time: 6m, exp_alerts: []}

  - name: the judge may fail for a while, and is an alert until it answers if it goes on
    interval: 1m
    input_series:
      - {series: 'memesift_judge_failures_in_a_row{instance="a"}', values: 6x9 0x4 9x19 0x2}
      - {series: 'memesift_judge_failures_in_a_row{instance="b"}', values: 6x9 0x4 9x19 0x2}
    alert_rule_test:
      - {alertname: MemesiftJudgeFailing, eval_time: 29m, exp_alerts: []}
      - alertname: MemesiftJudgeFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The last 9 requests to the judge failed.
              runbook: docs/operations.md#memesiftjudgefailing
      - {alertname: MemesiftJudgeFailing, eval_time: 36m, exp_alerts: []}

  - name: a step back of the judge is one alert for all replicas, until an admin acts
    interval: 1m
    input_series:
      - {series: 'memesift_policy_judge_stepped_back{instance="a",policy="hate",answer="allowed"}', values: 0x2 1x2 0x2}
      - {series: 'memesift_policy_judge_stepped_back{instance="b",policy="hate",answer="allowed"}', values: 0x2 1x2 0x2}
      - {series: 'memesift_policy_judge_stepped_back{instance="a",policy="hate",answer="violates"}', values: 0x8}
    alert_rule_test:
      - {alertname: MemesiftJudgeSteppedBack, eval_time: 2m, exp_alerts: []}
      - alertname: MemesiftJudgeSteppedBack
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, policy: hate, answer: allowed}
            exp_annotations:
              summary: The judge has stopped settling reviews as "allowed" under hate.
              runbook: docs/operations.md#memesiftjudgesteppedback
      - {alertname: MemesiftJudgeSteppedBack, eval_time: 7m, exp_alerts: []}
