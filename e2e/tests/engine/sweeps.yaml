# What each workload's sweep covers. A commit takes two faults, and every other operation one.
plain:
  spec: {type: Integrity}
  operations: {produce: 6, read: 6, audit: 1}
  cuts: 13
transactions:
  spec:
    load: {records: 6}
    producer: {transactions: {records: 2, abortPercent: 34}}
  operations: {produce: 6, read: 6, begin: 3, commit: 2, abort: 1, audit: 1}
  cuts: 21
exactlyOnce:
  spec:
    load: {records: 4}
    producer: {transactions: {records: 2, abortPercent: 50, exactlyOnce: true}}
  operations: {produce: 4, read: 4, begin: 3, commit: 2, abort: 1, audit: 1}
  cuts: 17
model:
  spec:
    type: Model
    load: {records: 40}
    model: {writers: 2, verifyEvery: 20}
  operations: {produce: 4, read: 4}
  cuts: 8
