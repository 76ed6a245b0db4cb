# For `promtool test rules`: burn rates at the default objectives, with 180 records a minute.
rule_files: [../../../charts/kafkatest/files/canary-rules.yaml]
evaluation_interval: 1m
tests:
  - name: Three restarts in a row, each with 45 late and 10 failed records, give no alert on a canary that has just started
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="young"}', values: 1x60}
      - {series: 'kafkatest_canary_produced_records_total{canary="young",result="acked"}', values: 0 180+170x3 870+180x55}
      - {series: 'kafkatest_canary_produced_records_total{canary="young",result="failed"}', values: 0 0+10x3 30x55}
      - {series: 'kafkatest_canary_consumed_records_total{canary="young"}', values: 0+180x60}
      - {series: 'kafkatest_canary_late_records_total{canary="young"}', values: 0 0+45x3 135x55}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 1h, exp_samples: []}

  - name: A third of the writes fail, or half of the records are late, for half an hour
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="failing"}', values: 1x200}
      - {series: 'kafkatest_canary_produced_records_total{canary="failing",result="acked"}', values: 0+180x60 10920+120x29 14580+180x110}
      - {series: 'kafkatest_canary_produced_records_total{canary="failing",result="failed"}', values: 0x60 60+60x29 1800x110}
      - {series: 'kafkatest_canary_consumed_records_total{canary="failing"}', values: 0+180x200}
      - {series: 'kafkatest_canary_late_records_total{canary="failing"}', values: 0x200}
      - {series: 'kafkatest_canary_reachable{canary="slow"}', values: 1x200}
      - {series: 'kafkatest_canary_produced_records_total{canary="slow",result="acked"}', values: 0+180x200}
      - {series: 'kafkatest_canary_produced_records_total{canary="slow",result="failed"}', values: 0x200}
      - {series: 'kafkatest_canary_consumed_records_total{canary="slow"}', values: 0+180x200}
      - {series: 'kafkatest_canary_late_records_total{canary="slow"}', values: 0x60 90+90x29 2700x110}
      # It is deleted while it fails.
      - {series: 'kafkatest_canary_reachable{canary="deleted"}', values: 1x30 stale}
      - {series: 'kafkatest_canary_produced_records_total{canary="deleted",result="failed"}', values: 0+180x30 stale}
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryFastBurn",severity="critical",canary="deleted",slo="availability"}', value: 1}
          - {labels: '{alertname="KafkaCanarySlowBurn",severity="warning",canary="deleted",slo="availability"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
      - expr: *firing
        eval_time: 66m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryFastBurn",severity="critical",canary="failing",slo="availability"}', value: 1}
      - expr: *firing
        eval_time: 89m
        exp_samples:
          - {labels: '{alertname="KafkaCanaryFastBurn",severity="critical",canary="failing",slo="availability"}', value: 1}
          - {labels: '{alertname="KafkaCanarySlowBurn",severity="warning",canary="failing",slo="availability"}', value: 1}
          - {labels: '{alertname="KafkaCanaryFastBurn",severity="critical",canary="slow",slo="latency"}', value: 1}
      - {expr: 'ALERTS{severity="critical"}', eval_time: 125m, exp_samples: []}

  - name: A burn rate of 11 is critical only over the six-hour window
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="steady"}', values: 1x240}
      - {series: 'kafkatest_canary_produced_records_total{canary="steady",result="acked"}', values: 0+178x240}
      - {series: 'kafkatest_canary_produced_records_total{canary="steady",result="failed"}', values: 0+2x240}
    promql_expr_test:
      - {expr: 'ALERTS{severity="critical"}', eval_time: 3h, exp_samples: []}
      - expr: *firing
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="KafkaCanaryFastBurn",severity="critical",canary="steady",slo="availability"}', value: 1}

  - name: A burst leaves a warning until it is six hours old
    interval: 1m
    input_series:
      - {series: 'kafkatest_canary_reachable{canary="burst"}', values: 1x430}
      - {series: 'kafkatest_canary_consumed_records_total{canary="burst"}', values: 0+180x430}
      - {series: 'kafkatest_canary_late_records_total{canary="burst"}', values: 0+180x50 9000x380}
    promql_expr_test:
      - expr: *firing
        eval_time: 6h
        exp_samples:
          - {labels: '{alertname="KafkaCanarySlowBurn",severity="warning",canary="burst",slo="latency"}', value: 1}
      - {expr: *firing, eval_time: 7h, exp_samples: []}
