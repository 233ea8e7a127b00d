{{/*
An entry of an application's initContainers: a native sidecar. Call it with .Subcharts.driftline.
It has no startup probe, which would hold the application back, and no readiness probe, which would take the
application out of its Service.
*/}}
{{- define "driftline.sidecar" -}}
{{- if ne .Values.mode "sidecar" }}
{{- fail "set driftline.mode to sidecar, or a second Driftline would run beside this one" }}
{{- end -}}
- {{ include "driftline.container" (dict "root" .) | indent 2 | trim }}
  restartPolicy: Always
  livenessProbe:
    httpGet: {path: /healthz, port: {{ .Values.port }}}
    initialDelaySeconds: 120
    periodSeconds: 20
    timeoutSeconds: 10
    failureThreshold: 6
{{- end -}}

{{/* For the application's pod, so that the PodMonitor finds it. */}}
{{- define "driftline.sidecarLabels" -}}
driftline-sidecar: {{ include "driftline.fullname" . }}
{{- end -}}
