# An example. Put the child route and the inhibit rules into your own config, with your own receivers.
route:
  receiver: tickets
  routes:
    - matchers: ['alertname=~"Driftline.+"']
      receiver: tickets
      # Not by alertname: an outage raises ErrorsJumped and then Drift, and they should be one page.
      group_by: [cluster, namespace, job, benchmark]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 24h
      routes:
        - matchers: ['severity="page"']
          receiver: pager
          repeat_interval: 4h

inhibit_rules:
  # A page about a benchmark says all that its tickets would.
  - source_matchers: ['alertname=~"Driftline.+"', 'severity="page"', 'benchmark!=""']
    target_matchers: ['alertname=~"Driftline.+"', 'severity="ticket"']
    equal: [cluster, namespace, job, benchmark]
  # The cause of blindness, and not each of its symptoms.
  - source_matchers: ['alertname=~"Driftline(Down|KafkaDown|WorkerDied|StoreFailing|DiskFull)"']
    target_matchers: ['alertname=~"Driftline(NoTraffic|BenchmarkSilent|BenchmarkUnwatched|Lagging|DiskFilling)"']
    equal: [cluster, namespace, job]
  - source_matchers: ['alertname=~"Driftline(ModelDown|BudgetSpent)"']
    target_matchers: ['alertname=~"Driftline(BacklogGrowing|LowCoverage|RunStalled)"']
    equal: [cluster, namespace, job, model]

receivers:
  - name: pager
    webhook_configs:
      - url: http://pager.example/driftline
        send_resolved: true
  - name: tickets
    webhook_configs:
      - url: http://tickets.example/driftline
        send_resolved: true
