scenarios:
  - name: Quick load
    type: LOAD
    spec:
      records: 2000
      recordSizeBytes: 256
      targetThroughput: 1000
      acks: all
    validate:
      maxP99LatencyMs: 60000
      maxAvgLatencyMs: 500
  - name: Transactions
    type: integrity
    spec:
      numRecords: 1000
      enableTransactions: true
    validate:
      maxDataLossPercent: 0
