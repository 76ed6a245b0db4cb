# The writes that disruptions add, for each way to signal. The operator is cut before and after each.
exec:
  [take Lease, launch probe,
   mark 1, record targets 1, evict 1, record injection 1, record recovery 1, mark 2,
   mark 3, record targets 2, exec 2, record injection 2, record recovery 2, mark 4,
   mark 5, record targets 3, exec 3, record injection 3, record recovery 3, mark 6,
   record end, end load, delete Jobs, release Lease, record release]
node:
  [take Lease, launch probe,
   mark 1, record targets 1, launch signal 1, record injection 1, record recovery 1, mark 2,
   record end, end load, delete Jobs, release Lease, record release]
# A network fault that is held, and a second one.
network:
  [take Lease, launch probe,
   mark 1, record targets 1, add agent 1, record injection 1, begin agent 1,
   record targets 2, add agent 2, record injection 2, begin agent 2, end agent 1, record undo, record recovery 2, mark 2,
   record end, end load, delete Jobs, release Lease, record release]
