# Alert rules for a scrape job named `evenhand`. Every API process reports the shared figures
# (jobs, workers, the volume, the monitor), so those rules fold the instances into one alert.
groups:
  - name: evenhand
    rules:
      - alert: EvenhandDown
        expr: up{job="evenhand"} == 0 or absent(up{job="evenhand"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Evenhand cannot be scraped. The process or its database is down.

      - alert: EvenhandNotReady
        expr: evenhand_ready == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot write to its database or data directory."

      - alert: EvenhandDecisionsFailing
        expr: |
          sum(rate(evenhand_requests_total{route=~".*/(predict|infer)", status=~"5.."}[5m]))
            / sum(rate(evenhand_requests_total{route=~".*/(predict|infer)"}[5m])) > 0.01
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests for decisions fail."

      - alert: EvenhandDecisionsSlow
        expr: |
          histogram_quantile(
            0.99,
            sum by (le) (rate(evenhand_request_seconds_bucket{route=~".*/(predict|infer)"}[5m]))
          ) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One request for decisions in a hundred takes over half a second.

      - alert: EvenhandVolumeFilling
        expr: min(evenhand_volume_free_bytes / evenhand_volume_size_bytes) < 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the volume is free."

      - alert: EvenhandNoWorker
        expr: max(evenhand_workers) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No worker is alive, so jobs wait and retention periods are not applied.

      - alert: EvenhandJobsFailing
        expr: max(delta(evenhand_jobs{status="failed"}[1h])) >= 3
        labels:
          severity: warning
        annotations:
          summary: Three or more jobs failed within an hour. See /v1/jobs.

      - alert: EvenhandWebhookFailing
        expr: max(evenhand_webhook_messages) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The webhook is not taking its messages. The workers' logs say why.

      # These come from the monitor, which weighs the evidence. A rule on the raw rates in
      # evenhand_decisions_total would fire in every quiet hour.
      - alert: EvenhandRateGap
        expr: max by (model) (evenhand_monitor_alerts{code="rate_gap"}) > 0
        labels:
          severity: critical
        annotations:
          summary: A gap between groups has widened. See /v1/models/{{ $labels.model }}/monitor.

      - alert: EvenhandScoreDrift
        expr: max by (model) (evenhand_monitor_alerts{code="score_drift"}) > 0
        labels:
          severity: warning
        annotations:
          summary: Scores have drifted. See /v1/models/{{ $labels.model }}/monitor.

      - alert: EvenhandInputs
        expr: max by (model) (evenhand_monitor_alerts{code=~"missing_inputs|input_warnings"}) > 0
        labels:
          severity: critical
        annotations:
          summary: Inputs are empty or unlike training's. See /v1/models/{{ $labels.model }}/monitor.

      - alert: EvenhandGapUnwatched
        expr: max by (model) (evenhand_monitor_alerts{code=~"missing_groups|unchecked"}) > 0
        labels:
          severity: warning
        annotations:
          summary: A gap could go unseen. See /v1/models/{{ $labels.model }}/monitor.
