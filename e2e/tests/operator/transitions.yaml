# The operator's durable writes in each scenario of the crash sweep, in order. The sweep cuts before and after each.
pass: &whole [begin run, create Job, record Job, release Job, store report, write verdict, delete Job, settle run]
fail: *whole
reap: *whole
delete: [begin run, create Job, record Job, release Job]
scheduled:
  [note schedule, begin run, create Job, record Job, release Job, store report, write verdict, delete Job, settle run]
edit:
  [begin run, create Job, record Job, release Job,
   supersede run, command runner, store report, write verdict, delete Job, settle run,
   begin run, create Job, record Job, release Job, store report, delete report, write verdict, delete Job, settle run]
