# docs/operations.md says what to do about each alert. One scrape job is one router, and the names
# of those jobs start with "streambandit".
groups:
  - name: streambandit
    rules:
      - alert: StreambanditDown
        # Pods that are gone leave no `up` series behind, hence the look back.
        expr: |
          max by (job) (max_over_time(up{job=~"streambandit.*"}[1d]))
            unless on (job) streambandit_ready == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker of {{ $labels.job }} is ready.

      - alert: StreambanditWorkerNotReady
        expr: streambandit_ready == 0 or up{job=~"streambandit.*"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} has not been ready for ten minutes.

      - alert: StreambanditFailing
        expr: sum by (job) (increase(streambandit_failures_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ $labels.job }} keep starting again from committed state.

      - alert: StreambanditLagging
        expr: max by (job, partition) (streambandit_lag_records) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.job }} is falling behind.

      - alert: StreambanditSlowCommits
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(streambandit_commit_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits of {{ $labels.job }} take more than a second.

      - alert: StreambanditRejecting
        expr: |
          sum by (job, reason) (rate(streambandit_rejections_total[5m]))
            > on (job) group_left
          0.01 * sum by (job) (rate(streambandit_decisions_total[5m]) + rate(streambandit_losses_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} rejects more than 1% of its events as {{ $labels.reason }}."

      - alert: StreambanditLossesMissing
        expr: |
          sum by (job) (rate(streambandit_expiries_total[10m]))
            > 0.25 * sum by (job) (rate(streambandit_losses_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the decisions of {{ $labels.job }} get no loss.

      - alert: StreambanditInputLost
        # A gap is found as a worker starts, often before its first scrape, so `increase` alone
        # would miss it.
        expr: |
          increase(streambandit_skipped_records_total[1h]) > 0
          or (streambandit_skipped_records_total > 0 unless streambandit_skipped_records_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: Events of {{ $labels.job }} aged out of Kafka before they were read.
