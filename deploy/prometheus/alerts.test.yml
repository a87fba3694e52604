# Run with `promtool test rules alerts.test.yml`.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="evenhand", instance="a"}', values: 1x30 }
      - { series: 'evenhand_ready{instance="a"}', values: 1x10 0 1x19 }
      - { series: evenhand_workers, values: 1x10 0 0 1x18 }
      - { series: evenhand_volume_free_bytes, values: 20x30 }
      - { series: evenhand_volume_size_bytes, values: 100x30 }
      - { series: 'evenhand_jobs{status="failed"}', values: 40x15 41x15 }
      - { series: 'evenhand_monitor_alerts{model="loans", code="rate_gap"}', values: 0x30 }
      - { series: 'evenhand_monitor_alerts{model="loans", code="score_drift"}', values: 0x30 }
      - series: 'evenhand_requests_total{route="/v1/models/{name}/predict", status="200"}'
        values: 0+1000x30
      - series: 'evenhand_requests_total{route="/v1/models/{name}/predict", status="422"}'
        values: 0+500x30
      - series: 'evenhand_requests_total{route="/v1/models/{name}/predict", status="503"}'
        values: 0+1x30
      - series: 'evenhand_request_seconds_bucket{route="/v1/models/{name}/predict", le="0.1"}'
        values: 0+1000x30
      - series: 'evenhand_request_seconds_bucket{route="/v1/models/{name}/predict", le="+Inf"}'
        values: 0+1000x30
      # Waiting for a job is slow by design.
      - series: 'evenhand_request_seconds_bucket{route="/v1/jobs/{job_id}", le="+Inf"}'
        values: 0+1000x30
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: [] }

  - name: each fault raises its alert, and shared figures raise one
    interval: 1m
    input_series:
      - { series: 'up{job="evenhand", instance="a"}', values: 1x30 }
      - { series: 'up{job="evenhand", instance="c"}', values: 0x30 }
      - { series: 'evenhand_ready{instance="a"}', values: 0x30 }
      - { series: 'evenhand_workers{instance="a"}', values: 0x30 }
      - { series: 'evenhand_workers{instance="b"}', values: 0x30 }
      - { series: evenhand_volume_free_bytes, values: 5x30 }
      - { series: evenhand_volume_size_bytes, values: 100x30 }
      - { series: 'evenhand_jobs{status="failed"}', values: 40x15 44x15 }
      - series: 'evenhand_monitor_alerts{instance="a", model="loans", code="rate_gap"}'
        values: 2x30
      - series: 'evenhand_monitor_alerts{instance="b", model="loans", code="rate_gap"}'
        values: 2x30
      - series: 'evenhand_monitor_alerts{instance="a", model="cards", code="score_drift"}'
        values: 1x30
      - series: 'evenhand_monitor_alerts{instance="a", model="cards", code="missing_inputs"}'
        values: 1x30
      - series: 'evenhand_monitor_alerts{instance="a", model="loans", code="missing_groups"}'
        values: 1x30
      - series: 'evenhand_requests_total{route="/v1/models/{name}/predict", status="200"}'
        values: 0+900x30
      - series: 'evenhand_requests_total{route="/v2/models/{name}/infer", status="503"}'
        values: 0+100x30
      - series: 'evenhand_request_seconds_bucket{route="/v2/models/{name}/infer", le="0.5"}'
        values: 0+900x30
      - series: 'evenhand_request_seconds_bucket{route="/v2/models/{name}/infer", le="1"}'
        values: 0+1000x30
      - series: 'evenhand_request_seconds_bucket{route="/v2/models/{name}/infer", le="+Inf"}'
        values: 0+1000x30
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenhandDown"}', value: 1 }
          - { labels: '{alertname="EvenhandNotReady"}', value: 1 }
          - { labels: '{alertname="EvenhandDecisionsFailing"}', value: 1 }
          - { labels: '{alertname="EvenhandDecisionsSlow"}', value: 1 }
          - { labels: '{alertname="EvenhandVolumeFilling"}', value: 1 }
          - { labels: '{alertname="EvenhandNoWorker"}', value: 1 }
          - { labels: '{alertname="EvenhandJobsFailing"}', value: 1 }
          - { labels: '{alertname="EvenhandRateGap", model="loans"}', value: 1 }
          - { labels: '{alertname="EvenhandScoreDrift", model="cards"}', value: 1 }
          - { labels: '{alertname="EvenhandInputs", model="cards"}', value: 1 }
          - { labels: '{alertname="EvenhandGapUnwatched", model="loans"}', value: 1 }
    alert_rule_test:
      - alertname: EvenhandDecisionsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 10% of requests for decisions fail. }

  - name: a job that is not scraped at all counts as down
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="EvenhandDown"}', value: 1 }

  - name: messages that keep waiting
    interval: 1m
    input_series:
      - { series: 'up{job="evenhand"}', values: 1x20 }
      - { series: evenhand_webhook_messages, values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EvenhandWebhookFailing"}', value: 1 }
