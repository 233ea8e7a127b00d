# For an application with several replicas: each sidecar is a sampler, and a scorer has a pod of its own.
replicas: 3

driftline:
  mode: split
  samplers:
    sidecar: true
