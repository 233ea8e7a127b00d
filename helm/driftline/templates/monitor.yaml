{{- if .Values.serviceMonitor.enabled }}
{{- $sidecar := eq .Values.mode "sidecar" }}
apiVersion: monitoring.coreos.com/v1
kind: {{ ternary "PodMonitor" "ServiceMonitor" $sidecar }}
metadata:
  {{- include "driftline.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include (ternary "driftline.sidecarLabels" "driftline.selectorLabels" $sidecar) . | nindent 6 }}
  {{ ternary "podMetricsEndpoints" "endpoints" $sidecar }}:
    - port: {{ ternary "driftline" "http" $sidecar }}
      interval: {{ .Values.serviceMonitor.interval }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "driftline.job" . | quote }}}
{{- end }}
