{{- if .Values.serviceMonitor.enabled }}
{{- $sidecars := list (eq .Values.mode "sidecar") }}
{{- if include "driftline.sidecarSamplers" . }}{{ $sidecars = list false true }}{{ end }}
{{- range $sidecar := $sidecars }}
{{- with $ }}
---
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
{{- end }}
{{- end }}
