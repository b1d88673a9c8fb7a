# docs/operations.md says what to do on each. They take every target of the job `memesift` to be of one deployment.
groups:
  - name: memesift-service
    rules:
      - alert: MemesiftDown
        expr: absent(memesift_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can score, or none can be scraped.
          runbook: docs/operations.md#memesiftdown

      - alert: MemesiftReplicaDown
        # Long enough for a new replica to download its encoders.
        expr: max by (instance) (up{job="memesift"}) unless on (instance) memesift_ready == 1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot score, or cannot be scraped."
          runbook: docs/operations.md#memesiftreplicadown

      - alert: MemesiftErrors
        expr: >-
          sum(rate(memesift_requests_total{outcome=~"internal|not_ready|no_model|bad_model|bad_home|store_unavailable"}[5m]))
          / sum(rate(memesift_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail through no fault of the caller."
          runbook: docs/operations.md#memesifterrors

      - alert: MemesiftMemesFailing
        # A batch request succeeds even when each of its memes gets an error.
        expr: >-
          sum by (instance) (rate(memesift_refusals_total{code=~"internal|bad_model"}[5m]))
          / (sum by (instance) (rate(memesift_refusals_total[5m])) + sum by (instance) (rate(memesift_decisions_total[5m])))
          > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The model fails on {{ $value | humanizePercentage }} of the memes that {{ $labels.instance }} gets."
          runbook: docs/operations.md#memesiftmemesfailing

      - alert: MemesiftOverloaded
        expr: >-
          sum(rate(memesift_requests_total{outcome="overloaded"}[5m])) / sum(rate(memesift_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests meet a full queue."
          runbook: docs/operations.md#memesiftoverloaded

      - alert: MemesiftSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(memesift_request_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One request in twenty takes over {{ $value | printf "%.1f" }} s.
          runbook: docs/operations.md#memesiftslow

      - alert: MemesiftStoreFailing
        # The loop's metrics are left out while the database cannot be read, which also silences their alerts.
        expr: >-
          sum by (instance) (rate(memesift_warnings_total{warning=~"not_stored|labels_unavailable"}[5m])) > 0
          or max by (instance) (memesift_ready unless memesift_audited_labels)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read or write the store."
          runbook: docs/operations.md#memesiftstorefailing

      - alert: MemesiftWorkersFailing
        expr: >-
          sum by (instance) (increase(memesift_failed_batches_total[30m]) + increase(memesift_torchserve_restarts_total[30m]))
          > 3.5
        labels: {severity: warning}
        annotations:
          summary: Workers or TorchServe keep failing on {{ $labels.instance }}.
          runbook: docs/operations.md#memesiftworkersfailing

      - alert: MemesiftLoadFailing
        # A load is tried again at least every five minutes, and a try may take as long again.
        expr: sum by (instance) (increase(memesift_model_loads_total{outcome="failed"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load the live version."
          runbook: docs/operations.md#memesiftloadfailing

      - alert: MemesiftPolicyUnavailable
        expr: sum by (instance) (rate(memesift_warnings_total{warning="policy_unavailable"}[5m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot score a policy, so it sends every post to review."
          runbook: docs/operations.md#memesiftpolicyunavailable

  # These are read from the database, so every replica gives the same: max, never sum.
  - name: memesift-loop
    rules:
      - alert: MemesiftUrgentReviewsWaiting
        expr: max(memesift_urgent_review_age_seconds) > 15 * 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A post under an urgent policy has waited {{ $value | humanizeDuration }} for a moderator.
          runbook: docs/operations.md#memesifturgentreviewswaiting

      - alert: MemesiftReviewsWaiting
        # The other kinds hold up no post and no person.
        expr: max by (kind) (memesift_review_queue_age_seconds{kind=~"appeal|report|flagged"}) > 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A question of the kind {{ $labels.kind }} has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#memesiftreviewswaiting

      - alert: MemesiftRaid
        expr: max(memesift_raids_open) > 0
        labels: {severity: warning}
        annotations:
          summary: "Raids that wait for a moderator: {{ $value }}."
          runbook: docs/operations.md#memesiftraid

      - alert: MemesiftQuarantineHeld
        expr: max(memesift_quarantines_held) > 0
        labels: {severity: warning}
        annotations:
          summary: "Pictures that may be copies of one in quarantine, and wait for an admin: {{ $value }}."
          runbook: docs/operations.md#memesiftquarantineheld

      - alert: MemesiftWebhookBehind
        expr: max(memesift_webhook_backlog_age_seconds) > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An event has waited {{ $value | humanizeDuration }} for the webhook to take it.
          runbook: docs/operations.md#memesiftwebhookbehind

      - alert: MemesiftJudgeFailing
        expr: max(memesift_judge_failures_in_a_row) >= 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last {{ $value }} requests to the judge failed.
          runbook: docs/operations.md#memesiftjudgefailing

      - alert: MemesiftJudgeSteppedBack
        expr: max by (policy, answer) (memesift_policy_judge_stepped_back) > 0
        labels: {severity: warning}
        annotations:
          summary: The judge has stopped settling reviews as "{{ $labels.answer }}" under {{ $labels.policy }}.
          runbook: docs/operations.md#memesiftjudgesteppedback

      - alert: MemesiftScoresDrifted
        # Two samples of 1,000 from the same traffic are over 0.09 apart once in a thousand times.
        expr: max(memesift_score_drift) > 0.2
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The live version's scores are {{ $value | printf "%.2f" }} away from its first ones.
          runbook: docs/operations.md#memesiftscoresdrifted

      - alert: MemesiftPrecisionFell
        # What precision is good depends on how rare hate is, so it is compared with its own past.
        expr: >-
          max(memesift_audited_precision) < 0.7 * max(memesift_audited_precision offset 14d)
          and max(memesift_audited_hateful offset 14d) >= 30
          and max(memesift_audited_labels) >= 100
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Audited precision has fallen to {{ $value | humanizePercentage }}.
          runbook: docs/operations.md#memesiftprecisionfell

      - alert: MemesiftEarlyExitMisses
        # One post in 100 is sampled.
        expr: >-
          100 * sum by (policy) (increase(memesift_policy_early_exits_total{outcome="missed"}[7d]))
          / sum by (policy) (increase(memesift_policy_decisions_total{decision!="allow"}[7d])) > 0.05
          and sum by (policy) (increase(memesift_policy_early_exits_total{outcome="missed"}[7d])) >= 5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The early exit misses posts that the full model of {{ $labels.policy }} would flag.
          runbook: docs/operations.md#memesiftearlyexitmisses

      - alert: MemesiftRetrainFailing
        expr: max(memesift_retrain_failures_in_a_row) >= 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The last {{ $value }} turns of retraining failed.
          runbook: docs/operations.md#memesiftretrainfailing

      - alert: MemesiftRetrainStale
        expr: time() - max(memesift_retrain_last_success_timestamp_seconds) > 2 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No turn of retraining has ended well for {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#memesiftretrainstale

      - alert: MemesiftNeverRetrained
        # The last success is then NaN, which is never stale.
        expr: sum(max by (outcome) (last_over_time(memesift_retrains_total{outcome!="failed"}[1h]))) == 0
        for: 2d
        labels: {severity: warning}
        annotations:
          summary: No turn of retraining has ever ended well.
          runbook: docs/operations.md#memesiftneverretrained
