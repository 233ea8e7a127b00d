apiVersion: v2
name: sidecar-example
description: An application with Driftline in its own pod, reading the topic that the application writes.
version: 0.1.0
dependencies:
  - name: driftline
    version: 0.1.0
    repository: file://../driftline
