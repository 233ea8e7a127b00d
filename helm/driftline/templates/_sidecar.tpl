{{/*
An entry of an application's initContainers: a native sidecar. Call it with .Subcharts.driftline.
It has no startup probe, which would hold the application back, and no readiness probe, which would take the
application out of its Service. With split roles it is a sampler.
*/}}
{{- define "driftline.sidecar" -}}
{{- $container := dict "root" . }}
{{- if include "driftline.sidecarSamplers" . }}
{{- $container = dict "root" . "sampler" true "args" (list "--role" "sampler") "resources" .Values.samplers.resources }}
{{- else if ne .Values.mode "sidecar" }}
{{- fail "set driftline.mode to sidecar, or to split with samplers.sidecar; a second Driftline would run beside this one" }}
{{- end -}}
- {{ include "driftline.container" $container | indent 2 | trim }}
  restartPolicy: Always
  livenessProbe:
    httpGet: {path: /healthz, port: {{ .Values.port }}}
    initialDelaySeconds: 120
    periodSeconds: 20
    timeoutSeconds: 10
    failureThreshold: 6
{{- end -}}

{{- define "driftline.sidecarSamplers" -}}
{{- if and (eq .Values.mode "split") .Values.samplers.sidecar }}true{{ end -}}
{{- end -}}

{{/* For the application's pod, so that the PodMonitor finds it. */}}
{{- define "driftline.sidecarLabels" -}}
driftline-sidecar: {{ include "driftline.fullname" . }}
{{- end -}}
