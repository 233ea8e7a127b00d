# With no benchmarks listed, each task gets one.
kafka:
  bootstrap_servers: [kafka:19092]
  topics: [llm-traces]
