groups:
  - name: kafkatest
    rules:
      - alert: KafkaTestLostRecords
        expr: max by (namespace, test) (kafkatest_test_lost_records and on (namespace, test) kafkatest_test_verdict{verdict="Failed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka lost {{ $value }} acknowledged records of test {{ $labels.namespace }}/{{ $labels.test }}"
      - alert: KafkaTestFailing
        expr: max by (namespace, test) (kafkatest_test_consecutive_failures) >= 2
        labels: {severity: warning}
        annotations:
          summary: "Test {{ $labels.namespace }}/{{ $labels.test }} has failed {{ $value }} times since it last passed"
      - alert: KafkaTestInconclusive
        expr: max by (namespace, test) (kafkatest_test_consecutive_inconclusive) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Test {{ $labels.namespace }}/{{ $labels.test }} was inconclusive {{ $value }} times in a row; its status.reason says why"
      - alert: KafkaTestStale
        expr: time() - max by (namespace, test) (kafkatest_test_next_run_timestamp_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "The verdict of test {{ $labels.namespace }}/{{ $labels.test }} is out of date: a scheduled run is over 15 minutes late"
      # Only a leader that has listed its tests exports this series. Without a leader, no alert above can fire.
      - alert: KafkaTestOperatorDown
        expr: absent(kafkatest_queued_runs)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No kafkatest operator is running as the leader
