apiVersion: 1
providers:
  - name: driftline
    folder: Driftline
    type: file
    options: {path: /etc/driftline/dashboards}
