# Prometheus rules for `zkch metrics`. They assume an interval of a few minutes at most.
groups:
  - name: zkch
    rules:
      - alert: ZkchMetricsAbsent
        expr: absent(zkch_scan_success)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Nothing exports zkch's metrics.
      - alert: ZkchScanStale
        expr: time() - zkch_scan_timestamp_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No scan has ended for over 15 minutes, so the other metrics are old.
      - alert: ZkchScanFailing
        expr: zkch_scan_success == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Keeper cannot be read, or not all of it. zkch doctor says why.
      - alert: ZkchReplicasInactive
        expr: zkch_replicas_inactive > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Inactive replicas on {{ $labels.host }}: {{ $value }}."
      - alert: ZkchReplicasLost
        expr: zkch_replicas_lost > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Lost replicas on {{ $labels.host }}: {{ $value }}."
      - alert: ZkchDatabaseReplicasInactive
        expr: zkch_database_replicas_inactive > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Inactive replicas of the database at {{ $labels.path }}: {{ $value }}."
      - alert: ZkchDdlStuck
        expr: zkch_ddl_oldest_unfinished_age_seconds > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A task in {{ $labels.queue }} is unfinished after {{ $value | humanizeDuration }}."
      - alert: ZkchDdlBacklog
        expr: zkch_ddl_tasks_unfinished > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tasks in {{ $labels.queue }} are unfinished."
      - alert: ZkchReplicationQueueLong
        expr: zkch_replica_queue_entries > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.table }} on {{ $labels.host }} has {{ $value }} entries."
      - alert: ZkchReplicationLogLong
        expr: zkch_table_log_entries > 10000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The log at {{ $labels.path }} has {{ $value }} entries."
      - alert: ZkchCriticalFindings
        expr: zkch_findings{severity="critical"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "zkch doctor finds {{ $labels.kind }}: {{ $value }}."
      - alert: ZkchWarningFindings
        expr: zkch_findings{severity="warning"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "zkch doctor finds {{ $labels.kind }}: {{ $value }}."
