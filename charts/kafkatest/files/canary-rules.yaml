# Alerts for canaries: see docs/canary-metrics.md. They need Prometheus 2.42 or later, for keep_firing_for.
#
# No alert has a label of a pod, and keep_firing_for spans a pod's replacement. So a restart neither resolves an alert
# nor starts a second one.
groups:
  - name: kafkatest-canary
    # An outage alerts within 72 s: 12 to detect it, 15 to scrape, 15 to evaluate and 30 to persist.
    interval: 15s
    rules:
      - alert: KafkaCanaryBrokerDown
        expr: |
          max by (namespace, canary, broker) (kafkatest_canary_broker_up) == 0
          and on (namespace, canary) max by (namespace, canary) (kafkatest_canary_reachable) == 1
        for: 30s
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }}: broker {{ $labels.broker }} takes no connections or no writes"
      - alert: KafkaCanaryKafkaUnreachable
        expr: max by (namespace, canary) (kafkatest_canary_reachable) == 0
        for: 30s
        keep_firing_for: 90s
        labels: {severity: critical}
        annotations:
          summary: "Canary {{ $labels.canary }}: no broker takes a connection and a login"
      # The operator knows what has been acknowledged, and its last value holds for 10 minutes without a leader. With no
      # operator, the canary's own counter alerts for an hour after it rose, or after it first appeared above 0.
      - alert: KafkaCanaryViolation
        expr: |
          max by (namespace, canary) (
            kafkatest_canary_unacknowledged_violations > 0
            or (last_over_time(kafkatest_canary_unacknowledged_violations[10m]) > 0 unless on () kafkatest_queued_runs)
            or (
              (
                increase(kafkatest_canary_violations_total[1h]) > 0
                or (
                  max_over_time(kafkatest_canary_violations_total[1h]) > 0
                  unless last_over_time(kafkatest_canary_violations_total[1d] offset 1h)
                )
              )
              and on (namespace, canary) last_over_time(kafkatest_canary_reachable[5m])
              unless on (namespace, canary) last_over_time(kafkatest_canary_info[10m])
            )
          )
        keep_firing_for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Canary {{ $labels.canary }}: Kafka lost, damaged, repeated or reordered acknowledged records"
      - alert: KafkaCanaryPartitionsUnavailable
        expr: |
          max by (namespace, canary) (kafkatest_canary_unavailable_partitions) > 0
          and on (namespace, canary) max by (namespace, canary) (kafkatest_canary_reachable) == 1
        for: 2m
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }}: {{ $value }} of its partitions take no writes"
      - alert: KafkaCanaryNotConsuming
        expr: |
          max by (namespace, canary) (kafkatest_canary_oldest_unseen_record_age_seconds) > 120
          and on (namespace, canary) max by (namespace, canary) (kafkatest_canary_reachable) == 1
        for: 2m
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }}: an acknowledged record has not been read for {{ $value | humanizeDuration }}"
      - alert: KafkaCanaryNoTopic
        expr: |
          max by (namespace, canary) (kafkatest_canary_partitions) == 0
          and on (namespace, canary) max by (namespace, canary) (kafkatest_canary_reachable) == 1
        for: 5m
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }} reaches Kafka, and has no topic to write to"
      # 900 s is more than the longest auditInterval.
      - alert: KafkaCanaryNotAuditing
        expr: |
          max by (namespace, canary) (
            kafkatest_canary_oldest_unverified_record_age_seconds > 900
            or increase(kafkatest_canary_unverified_records_total[15m]) > 0
          )
          and on (namespace, canary) max by (namespace, canary) (kafkatest_canary_reachable) == 1
        for: 2m
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }} cannot audit some acknowledged records, so it may miss a loss"
      - alert: KafkaCanaryAbsent
        expr: |
          group by (namespace, canary) (kafkatest_canary_info or up{job="kafkatest-canary"})
          unless on (namespace, canary) kafkatest_canary_reachable
        for: 5m
        keep_firing_for: 90s
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }} is not running, or is not scraped"

  - name: kafkatest-canary-objectives
    # The alerts below count one sample as one minute.
    interval: 1m
    rules:
      # The chart replaces these two numbers with monitoring.objectives.
      - record: kafkatest_canary:objective:percent
        expr: vector(99.9)
        labels: {slo: availability}
      - record: kafkatest_canary:objective:percent
        expr: vector(99)
        labels: {slo: latency}
      - record: kafkatest_canary:error_budget:ratio
        expr: 1 - kafkatest_canary:objective:percent / 100

      - record: kafkatest_canary:errors:ratio_rate5m
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total{result="failed"}[5m]))
          / sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total[5m]))
        labels: {slo: availability}
      - record: kafkatest_canary:errors:ratio_rate30m
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total{result="failed"}[30m]))
          / sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total[30m]))
        labels: {slo: availability}
      - record: kafkatest_canary:errors:ratio_rate1h
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total{result="failed"}[1h]))
          / sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total[1h]))
        labels: {slo: availability}
      - record: kafkatest_canary:errors:ratio_rate6h
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total{result="failed"}[6h]))
          / sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total[6h]))
        labels: {slo: availability}
      - record: kafkatest_canary:errors:ratio_rate3d
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total{result="failed"}[3d]))
          / sum by (namespace, canary) (rate(kafkatest_canary_produced_records_total[3d]))
        labels: {slo: availability}

      - record: kafkatest_canary:errors:ratio_rate5m
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_late_records_total[5m]))
          / sum by (namespace, canary) (rate(kafkatest_canary_consumed_records_total[5m]))
        labels: {slo: latency}
      - record: kafkatest_canary:errors:ratio_rate30m
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_late_records_total[30m]))
          / sum by (namespace, canary) (rate(kafkatest_canary_consumed_records_total[30m]))
        labels: {slo: latency}
      - record: kafkatest_canary:errors:ratio_rate1h
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_late_records_total[1h]))
          / sum by (namespace, canary) (rate(kafkatest_canary_consumed_records_total[1h]))
        labels: {slo: latency}
      - record: kafkatest_canary:errors:ratio_rate6h
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_late_records_total[6h]))
          / sum by (namespace, canary) (rate(kafkatest_canary_consumed_records_total[6h]))
        labels: {slo: latency}
      - record: kafkatest_canary:errors:ratio_rate3d
        expr: |
          sum by (namespace, canary) (rate(kafkatest_canary_late_records_total[3d]))
          / sum by (namespace, canary) (rate(kafkatest_canary_consumed_records_total[3d]))
        labels: {slo: latency}

      # Each long window's ratio is scaled by the share of the window that the canary has seen. Otherwise a few bad
      # seconds would be a high burn rate for a canary that started minutes ago.
      - alert: KafkaCanaryFastBurn
        expr: |
          (
            kafkatest_canary:errors:ratio_rate1h * count_over_time(kafkatest_canary:errors:ratio_rate5m[1h]) / 60
              > on (slo) group_left 14.4 * kafkatest_canary:error_budget:ratio
            and kafkatest_canary:errors:ratio_rate5m > on (slo) group_left 14.4 * kafkatest_canary:error_budget:ratio
            or
            kafkatest_canary:errors:ratio_rate6h * count_over_time(kafkatest_canary:errors:ratio_rate5m[6h]) / 360
              > on (slo) group_left 6 * kafkatest_canary:error_budget:ratio
            and kafkatest_canary:errors:ratio_rate30m > on (slo) group_left 6 * kafkatest_canary:error_budget:ratio
          )
          and on (namespace, canary) kafkatest_canary_reachable
        for: 2m
        keep_firing_for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Canary {{ $labels.canary }}: at this rate, Kafka spends 30 days' {{ $labels.slo }} error budget within 5 days"
      - alert: KafkaCanarySlowBurn
        expr: |
          kafkatest_canary:errors:ratio_rate3d * count_over_time(kafkatest_canary:errors:ratio_rate5m[3d]) / 4320
            > on (slo) group_left kafkatest_canary:error_budget:ratio
          and kafkatest_canary:errors:ratio_rate6h > on (slo) group_left kafkatest_canary:error_budget:ratio
          and on (namespace, canary) kafkatest_canary_reachable
        for: 15m
        keep_firing_for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Canary {{ $labels.canary }}: Kafka has been missing its {{ $labels.slo }} objective"
