{{- if and (eq .Values.mode "split") (not .Values.samplers.sidecar) }}
{{- $samplers := .Values.samplers }}
{{- $name := printf "%s-sampler" (include "driftline.fullname" .) }}
{{- $process := dict "root" . "component" "sampler" "sampler" true "args" (list "--role" "sampler") "resources" $samplers.resources }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "driftline.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  {{- if not $samplers.autoscaling.enabled }}
  replicas: {{ $samplers.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "driftline.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: sampler
  template:
    {{- include "driftline.pod" $process | nindent 4 }}
---
# It has the standalone Service's name, so that senders keep their address.
{{ include "driftline.service" $process }}
{{- with $samplers.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "driftline.metadata" (dict "root" $ "name" $name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .cpuPercent }}}
{{- end }}
{{- end }}
{{- end }}
