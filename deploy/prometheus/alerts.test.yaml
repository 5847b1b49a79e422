# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a healthy router with a restart and a few bad events raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="streambandit", instance="a"}', values: 1x10 0 1x30}
      - {series: 'streambandit_ready{job="streambandit", instance="a"}', values: 1x10 0 1x30}
      - {series: 'streambandit_decisions_total{job="streambandit"}', values: 0+1000x40}
      - {series: 'streambandit_losses_total{job="streambandit"}', values: 0+950x40}
      - {series: 'streambandit_expiries_total{job="streambandit"}', values: 0+50x40}
      - {series: 'streambandit_rejections_total{job="streambandit", reason="json"}', values: 0+5x40}
      - {series: 'streambandit_failures_total{job="streambandit"}', values: 0x10 1x30}
      - {series: 'streambandit_skipped_records_total{job="streambandit"}', values: 0x40}
      - {series: 'streambandit_lag_records{job="streambandit", partition="0"}', values: 9x10 50000 9x30}
      - {series: 'streambandit_commit_seconds_bucket{job="streambandit", le="1.0"}', values: 0+100x40}
      - {series: 'streambandit_commit_seconds_bucket{job="streambandit", le="+Inf"}', values: 0+100x40}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}

  - name: every worker has vanished, or never started
    interval: 1m
    input_series:
      - {series: 'up{job="streambandit", instance="a"}', values: 1x5 stale}
      - {series: 'streambandit_ready{job="streambandit", instance="a"}', values: 1x5 stale}
      - {series: 'up{job="streambandit-beams", instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: StreambanditDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: streambandit, severity: critical}
            exp_annotations: {summary: No worker of streambandit is ready.}
          - exp_labels: {job: streambandit-beams, severity: critical}
            exp_annotations: {summary: No worker of streambandit-beams is ready.}

  - name: one worker of two is stuck
    interval: 1m
    input_series:
      - {series: 'up{job="streambandit", instance="a"}', values: 1x20}
      - {series: 'streambandit_ready{job="streambandit", instance="a"}', values: 1x20}
      - {series: 'streambandit_ready{job="streambandit", instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: StreambanditDown, eval_time: 15m, exp_alerts: []}
      - alertname: StreambanditWorkerNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: streambandit, instance: b, severity: warning}
            exp_annotations: {summary: Worker b has not been ready for ten minutes.}

  - name: a struggling broker
    interval: 1m
    input_series:
      - {series: 'streambandit_failures_total{job="streambandit"}', values: 0+1x20}
      - {series: 'streambandit_lag_records{job="streambandit", partition="2"}', values: 0+5000x20}
      - {series: 'streambandit_commit_seconds_bucket{job="streambandit", le="1.0"}', values: 0+90x20}
      - {series: 'streambandit_commit_seconds_bucket{job="streambandit", le="2.5"}', values: 0+100x20}
      - {series: 'streambandit_commit_seconds_bucket{job="streambandit", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - alertname: StreambanditFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streambandit, severity: warning}
            exp_annotations: {summary: Workers of streambandit keep starting again from committed state.}
      - alertname: StreambanditLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streambandit, partition: "2", severity: warning}
            exp_annotations: {summary: Partition 2 of streambandit is falling behind.}
      - alertname: StreambanditSlowCommits
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streambandit, severity: warning}
            exp_annotations: {summary: Commits of streambandit take more than a second.}

  - name: a producer sends every loss wrongly
    interval: 1m
    input_series:
      - {series: 'streambandit_decisions_total{job="streambandit"}', values: 0+1000x20}
      - {series: 'streambandit_losses_total{job="streambandit"}', values: 0x20}
      - {series: 'streambandit_expiries_total{job="streambandit"}', values: 0+1000x20}
      - {series: 'streambandit_rejections_total{job="streambandit", reason="json"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: StreambanditRejecting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streambandit, reason: json, severity: warning}
            exp_annotations: {summary: streambandit rejects more than 1% of its events as json.}
      - alertname: StreambanditLossesMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streambandit, severity: warning}
            exp_annotations: {summary: More than a fifth of the decisions of streambandit get no loss.}

  - name: a gap found before the first scrape
    interval: 1m
    input_series:
      - {series: 'streambandit_skipped_records_total{job="streambandit"}', values: 70x90}
    alert_rule_test:
      - alertname: StreambanditInputLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: streambandit, severity: critical}
            exp_annotations: {summary: Events of streambandit aged out of Kafka before they were read.}
      - {alertname: StreambanditInputLost, eval_time: 80m, exp_alerts: []}
