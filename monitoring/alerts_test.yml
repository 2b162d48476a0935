# promtool test rules monitoring/alerts_test.yml
# Each rule has a series that raises it, one that just does not, and a moment that is too early.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'zkch_scan_success', values: 1 1 1 stale}
    alert_rule_test:
      - {alertname: ZkchMetricsAbsent, eval_time: 12m}
      - alertname: ZkchMetricsAbsent
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Nothing exports zkch's metrics."
  - interval: 1m
    input_series:
      - {series: 'zkch_scan_timestamp_seconds{job="a"}', values: 0+0x60}
      - {series: 'zkch_scan_timestamp_seconds{job="b"}', values: 0+60x60}
    alert_rule_test:
      - {alertname: ZkchScanStale, eval_time: 20m}
      - alertname: ZkchScanStale
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: "No scan has ended for over 15 minutes, so the other metrics are old."
  - interval: 1m
    input_series:
      - {series: 'zkch_scan_success{job="a"}', values: 0+0x60}
      - {series: 'zkch_scan_success{job="b"}', values: 1+0x60}
    alert_rule_test:
      - {alertname: ZkchScanFailing, eval_time: 9m}
      - alertname: ZkchScanFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: "Keeper cannot be read, or not all of it. zkch doctor says why."
  - interval: 1m
    input_series:
      - {series: 'zkch_replicas_inactive{host="ch3"}', values: 2+0x60}
      - {series: 'zkch_replicas_inactive{host="ch1"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: ZkchReplicasInactive, eval_time: 14m}
      - alertname: ZkchReplicasInactive
        eval_time: 15m
        exp_alerts:
          - exp_labels: {host: ch3, severity: warning}
            exp_annotations:
              summary: "Inactive replicas on ch3: 2."
  - interval: 1m
    input_series:
      - {series: 'zkch_replicas_lost{host="ch3"}', values: 1+0x60}
      - {series: 'zkch_replicas_lost{host="ch1"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: ZkchReplicasLost, eval_time: 14m}
      - alertname: ZkchReplicasLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {host: ch3, severity: critical}
            exp_annotations:
              summary: "Lost replicas on ch3: 1."
  - interval: 1m
    input_series:
      - {series: 'zkch_database_replicas_inactive{path="/a"}', values: 1+0x60}
      - {series: 'zkch_database_replicas_inactive{path="/b"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: ZkchDatabaseReplicasInactive, eval_time: 14m}
      - alertname: ZkchDatabaseReplicasInactive
        eval_time: 15m
        exp_alerts:
          - exp_labels: {path: /a, severity: warning}
            exp_annotations:
              summary: "Inactive replicas of the database at /a: 1."
  - interval: 1m
    input_series:
      - {series: 'zkch_ddl_oldest_unfinished_age_seconds{queue="/a"}', values: 601+0x60}
      - {series: 'zkch_ddl_oldest_unfinished_age_seconds{queue="/b"}', values: 600+0x60}
    alert_rule_test:
      - {alertname: ZkchDdlStuck, eval_time: 4m}
      - alertname: ZkchDdlStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {queue: /a, severity: critical}
            exp_annotations:
              summary: "A task in /a is unfinished after 10m 1s."
  - interval: 1m
    input_series:
      - {series: 'zkch_ddl_tasks_unfinished{queue="/a"}', values: 6+0x60}
      - {series: 'zkch_ddl_tasks_unfinished{queue="/b"}', values: 5+0x60}
    alert_rule_test:
      - {alertname: ZkchDdlBacklog, eval_time: 14m}
      - alertname: ZkchDdlBacklog
        eval_time: 15m
        exp_alerts:
          - exp_labels: {queue: /a, severity: warning}
            exp_annotations:
              summary: "6 tasks in /a are unfinished."
  - interval: 1m
    input_series:
      - {series: 'zkch_replica_queue_entries{table="d.t",host="ch3"}', values: 101+0x60}
      - {series: 'zkch_replica_queue_entries{table="d.t",host="ch1"}', values: 100+0x60}
    alert_rule_test:
      - {alertname: ZkchReplicationQueueLong, eval_time: 29m}
      - alertname: ZkchReplicationQueueLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {table: d.t, host: ch3, severity: warning}
            exp_annotations:
              summary: "The queue of d.t on ch3 has 101 entries."
  - interval: 1m
    input_series:
      - {series: 'zkch_table_log_entries{path="/a"}', values: 10001+0x60}
      - {series: 'zkch_table_log_entries{path="/b"}', values: 10000+0x60}
    alert_rule_test:
      - {alertname: ZkchReplicationLogLong, eval_time: 29m}
      - alertname: ZkchReplicationLogLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {path: /a, severity: warning}
            exp_annotations:
              summary: "The log at /a has 10001 entries."
  - interval: 1m
    input_series:
      - {series: 'zkch_findings{kind="ddl-blocked",severity="critical"}', values: 1+0x60}
      - {series: 'zkch_findings{kind="log-pinned",severity="warning"}', values: 1+0x60}
    alert_rule_test:
      - {alertname: ZkchCriticalFindings, eval_time: 4m}
      - alertname: ZkchCriticalFindings
        eval_time: 5m
        exp_alerts:
          - exp_labels: {kind: ddl-blocked, severity: critical}
            exp_annotations:
              summary: "zkch doctor finds ddl-blocked: 1."
  - interval: 1m
    input_series:
      - {series: 'zkch_findings{kind="log-pinned",severity="warning"}', values: 1+0x60}
      - {series: 'zkch_findings{kind="ddl-failed",severity="info"}', values: 1+0x60}
    alert_rule_test:
      - {alertname: ZkchWarningFindings, eval_time: 59m}
      - alertname: ZkchWarningFindings
        eval_time: 60m
        exp_alerts:
          - exp_labels: {kind: log-pinned, severity: warning}
            exp_annotations:
              summary: "zkch doctor finds log-pinned: 1."
