# For `promtool test rules`: each alert fires for its own test and no other.
rule_files: [../../../charts/kafkatest/files/rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kafkatest_test_lost_records{namespace="n",test="lossy"}', values: 3x30}
      - {series: 'kafkatest_test_verdict{namespace="n",test="lossy",verdict="Failed"}', values: 1x30}
      - {series: 'kafkatest_test_lost_records{namespace="n",test="allowed"}', values: 3x30}
      - {series: 'kafkatest_test_verdict{namespace="n",test="allowed",verdict="Passed"}', values: 1x30}
      - {series: 'kafkatest_test_consecutive_failures{namespace="n",test="lossy"}', values: 1x30}
      - {series: 'kafkatest_test_consecutive_failures{namespace="n",test="failing"}', values: 2x30}
      - {series: 'kafkatest_test_consecutive_inconclusive{namespace="n",test="unsure"}', values: 3x30}
      - {series: 'kafkatest_test_next_run_timestamp_seconds{namespace="n",test="stale"}', values: 60x30}
      - {series: 'kafkatest_test_next_run_timestamp_seconds{namespace="n",test="prompt"}', values: 60+60x30}
      - {series: kafkatest_queued_runs, values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, test) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaTestLostRecords",test="lossy"}', value: 1}
          - {labels: '{alertname="KafkaTestFailing",test="failing"}', value: 1}
          - {labels: '{alertname="KafkaTestInconclusive",test="unsure"}', value: 1}
          - {labels: '{alertname="KafkaTestStale",test="stale"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: '{alertname="KafkaTestOperatorDown"}', value: 1}]
