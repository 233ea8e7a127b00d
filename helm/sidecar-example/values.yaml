# Your application, which writes its traces to the topic.
image: support-bot:1.0.0
replicas: 1
brokers: kafka:9092
topic: support-bot-traces

driftline:
  mode: sidecar
  config: |
    kafka:
      bootstrap_servers: [kafka:9092]
      topics: [support-bot-traces]
      group: driftline-support-bot
    benchmarks:
      support:
        match: {}
