{{- if .Values.dashboards.enabled }}
{{- $settings := .Values.dashboards }}
{{- range $path, $_ := .Files.Glob "files/grafana/*.json" }}
{{- $name := printf "%s-%s" (include "driftline.fullname" $) (base $path | trimPrefix "driftline-" | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftline.metadata" (merge (dict "root" $ "name" $name) $settings) | nindent 2 }}
data:
  {{- dict (base $path) ($.Files.Get $path | replace "http://localhost:8470" (trimSuffix "/" $.Values.pagesUrl)) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
