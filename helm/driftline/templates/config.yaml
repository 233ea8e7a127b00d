apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftline.metadata" (dict "root" .) | nindent 2 }}
data:
  {{- dict "driftline.yaml" .Values.config | toYaml | nindent 2 }}
