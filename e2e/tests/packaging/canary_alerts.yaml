# For `promtool test rules`: each check lists every alert that is firing, so all others are shown to be silent.
rule_files: [../../../charts/kafkatest/files/canary-rules.yaml]
evaluation_interval: 15s
tests:
  - name: A broker that is down is named alone after 30 s, and a short restart is not
    interval: 15s
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="c"}', values: 1x40}
      - {series: 'kafkatest_canary_broker_up{canary="c",broker="1"}', values: 1x3 0 0 1x40}
      - {series: 'kafkatest_canary_broker_up{canary="c",broker="2"}', values: 1x3 0x11 1x30}
      - {series: 'kafkatest_canary_broker_up{canary="c",broker="3"}', values: 1x40}
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 75s
        exp_samples: []
      - expr: *firing
        eval_time: 90s
        exp_samples:
          - {labels: '{alertname="KafkaCanaryBrokerDown",severity="warning",canary="c",broker="2"}', value: 1}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: An outage gives one critical alert and none for brokers, partitions or reads
    interval: 15s
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="c"}', values: 1x3 0x39 1x20}
      - {series: 'kafkatest_canary_broker_up{canary="c",broker="1"}', values: 1x2 0x40 1x20}
      - {series: 'kafkatest_canary_broker_up{canary="c",broker="2"}', values: 1x3 0x40 1x20}
      - {series: 'kafkatest_canary_unavailable_partitions{canary="c"}', values: 0x2 3x41 0x20}
      - {series: 'kafkatest_canary_oldest_unseen_record_age_seconds{canary="c"}', values: 0+15x44 0x20}
      - {series: 'kafkatest_canary_partitions{canary="c"}', values: 0x44 3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 75s, exp_samples: []}
      - expr: *firing
        eval_time: 90s
        exp_samples:
          - {labels: '{alertname="KafkaCanaryKafkaUnreachable",severity="critical",canary="c"}', value: 1}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryKafkaUnreachable",severity="critical",canary="c"}', value: 1}
      - {expr: *firing, eval_time: 13m, exp_samples: []}

  - name: A new pod continues the same alert, though it knows no rack. A removed broker and a deleted canary stop alerting
    interval: 15s
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="c",pod="old"}', values: 1x8 stale}
      - {series: 'kafkatest_canary_broker_up{canary="c",pod="old",broker="2",rack="b"}', values: 0x8 stale}
      - {series: 'kafkatest_canary_reachable{canary="c",pod="new"}', values: _x13 1x30}
      - {series: 'kafkatest_canary_broker_up{canary="c",pod="new",broker="2"}', values: _x13 0x6 stale}
      - {series: 'kafkatest_canary_reachable{canary="deleted"}', values: 0 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryBrokerDown",severity="warning",canary="c",broker="2"}', value: 1}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryBrokerDown",severity="warning",canary="c",broker="2"}', value: 1}
      - expr: *firing
        eval_time: 3m15s
        exp_samples:
          - {labels: '{alertname="KafkaCanaryBrokerDown",severity="warning",canary="c",broker="2"}', value: 1}
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryBrokerDown",severity="warning",canary="c",broker="2"}', value: 1}
      - {expr: *firing, eval_time: 7m, exp_samples: []}

  - name: A violation of a resource alerts until it is acknowledged, through a new pod and a new leader
    interval: 1m
    input_series:
      - {series: 'kafkatest_queued_runs', values: 0x80 stale _x3 0x7 stale _x2 0x20}
      - {series: 'kafkatest_canary_info{canary="c",pod="leader"}', values: 1x80 stale}
      - {series: 'kafkatest_canary_unacknowledged_violations{canary="c",pod="leader"}', values: 0 0 1x78 stale}
      - {series: 'kafkatest_canary_info{canary="c",pod="next"}', values: _x85 1x7 stale}
      - {series: 'kafkatest_canary_unacknowledged_violations{canary="c",pod="next"}', values: _x85 1 1 0x5 stale}
      - {series: 'kafkatest_canary_reachable{canary="c"}', values: 1x120}
      - {series: 'kafkatest_canary_violations_total{canary="c",pod="old",invariant="DataLoss"}', values: 0 0 7 stale}
      - {series: 'kafkatest_canary_violations_total{canary="c",pod="new",invariant="DataLoss"}', values: _x4 0x81 2x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="c"}', value: 1}
      - expr: *firing
        eval_time: 75m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="c"}', value: 1}
      - expr: *firing
        eval_time: 84m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="c"}', value: 1}
      - expr: *firing
        eval_time: 86m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="c"}', value: 1}
      - {expr: *firing, eval_time: 88m, exp_samples: []}
      - {expr: *firing, eval_time: 95m, exp_samples: []}

  - name: A deleted canary does not alert for its violation
    interval: 1m
    input_series:
      - {series: 'kafkatest_queued_runs', values: 0x30}
      - {series: 'kafkatest_canary_info{canary="c"}', values: 1x3 stale}
      - {series: 'kafkatest_canary_unacknowledged_violations{canary="c"}', values: 1x3 stale}
      - {series: 'kafkatest_canary_reachable{canary="c"}', values: 1x4 stale}
      - {series: 'kafkatest_canary_violations_total{canary="c",invariant="DataLoss"}', values: 0 7x3 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="c"}', value: 1}
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: With no operator a violation alerts for an hour, even if it is in the first scrape or the process restarts
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="clean"}', values: 1x80}
      - {series: 'kafkatest_canary_violations_total{canary="clean",invariant="DataLoss"}', values: 0x80}
      - {series: 'kafkatest_canary_reachable{canary="first"}', values: 1x80}
      - {series: 'kafkatest_canary_violations_total{canary="first",invariant="Corruption"}', values: 5x80}
      - {series: 'kafkatest_canary_reachable{canary="restarted"}', values: 1x80}
      - {series: 'kafkatest_canary_violations_total{canary="restarted",invariant="DataLoss"}', values: 0x9 3 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="first"}', value: 1}
      - expr: *firing
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="first"}', value: 1}
          - {labels: '{alertname="KafkaCanaryViolation",severity="critical",canary="restarted"}', value: 1}
      - {expr: *firing, eval_time: 75m, exp_samples: []}

  - name: A canary that is not scraped alerts, beside one that is fine, one that restarts and one that is deleted
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_info{namespace="n",canary="fine"}', values: 1x30}
      - {series: 'kafkatest_canary_reachable{namespace="n",canary="fine"}', values: 1x30}
      - {series: 'kafkatest_canary_info{namespace="other",canary="fine"}', values: 1x30}
      - {series: 'kafkatest_canary_reachable{namespace="other",canary="fine"}', values: _x10 1x20}
      - {series: 'kafkatest_canary_info{namespace="n",canary="restarts"}', values: 1x30}
      - {series: 'kafkatest_canary_reachable{namespace="n",canary="restarts"}', values: 1 stale _x2 1x30}
      - {series: 'kafkatest_canary_info{namespace="n",canary="deleted"}', values: 1 1 stale}
      - {series: 'kafkatest_canary_reachable{namespace="n",canary="deleted"}', values: 1 stale}
      - {series: 'up{job="kafkatest-canary",canary="cli"}', values: 0x9 1x20}
      - {series: 'kafkatest_canary_reachable{canary="cli"}', values: _x10 1x20}
      - {series: 'up{job="shop",canary="true"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryAbsent",severity="warning",namespace="other",canary="fine"}', value: 1}
          - {labels: '{alertname="KafkaCanaryAbsent",severity="warning",canary="cli"}', value: 1}
      - {expr: *firing, eval_time: 12m, exp_samples: []}

  - name: What keeps a canary from writing, reading or auditing alerts if it lasts
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="brief"}', values: 1x40}
      - {series: 'kafkatest_canary_reachable{canary="no-topic"}', values: 1x40}
      - {series: 'kafkatest_canary_reachable{canary="no-writes"}', values: 1x40}
      - {series: 'kafkatest_canary_reachable{canary="no-reads"}', values: 1x40}
      - {series: 'kafkatest_canary_reachable{canary="no-audit"}', values: 1x40}
      - {series: 'kafkatest_canary_reachable{canary="gave-up"}', values: 1x40}
      - {series: 'kafkatest_canary_partitions{canary="brief"}', values: 0 0 3x40}
      - {series: 'kafkatest_canary_unavailable_partitions{canary="brief"}', values: 0 1 0x40}
      - {series: 'kafkatest_canary_oldest_unseen_record_age_seconds{canary="brief"}', values: 60 130 0x40}
      - {series: 'kafkatest_canary_oldest_unverified_record_age_seconds{canary="brief"}', values: 620x40}
      - {series: 'kafkatest_canary_unverified_records_total{canary="brief"}', values: 0x40}
      - {series: 'kafkatest_canary_partitions{canary="no-topic"}', values: 0x9 3x30}
      - {series: 'kafkatest_canary_unavailable_partitions{canary="no-writes"}', values: 1x9 0x30}
      - {series: 'kafkatest_canary_oldest_unseen_record_age_seconds{canary="no-reads"}', values: 0+60x9 0x30}
      - {series: 'kafkatest_canary_oldest_unverified_record_age_seconds{canary="no-audit"}', values: 800+60x9 20x30}
      - {series: 'kafkatest_canary_unverified_records_total{canary="gave-up"}', values: 0 90x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryNoTopic",severity="warning",canary="no-topic"}', value: 1}
          - {labels: '{alertname="KafkaCanaryPartitionsUnavailable",severity="warning",canary="no-writes"}', value: 1}
          - {labels: '{alertname="KafkaCanaryNotConsuming",severity="warning",canary="no-reads"}', value: 1}
          - {labels: '{alertname="KafkaCanaryNotAuditing",severity="warning",canary="no-audit"}', value: 1}
          - {labels: '{alertname="KafkaCanaryNotAuditing",severity="warning",canary="gave-up"}', value: 1}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
