{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- /* Each release's rules read its own job only, so that two releases don't raise each alert twice. */}}
{{- $own := printf "job=%q, namespace=%q" (include "driftline.job" .) .Release.Namespace }}
{{- $file := .Files.Get "files/rules.yaml" | replace `job!=""` $own | replace "http://localhost:8470" (trimSuffix "/" .Values.pagesUrl) | fromYaml }}
{{- $known := list }}
{{- range $group := required "files/rules.yaml is missing: check out symbolic links" $file.groups }}
  {{- $rules := list }}
  {{- range $group.rules }}
    {{- if .alert }}
      {{- $known = append $known .alert }}
      {{- $_ := set .annotations "runbook_url" (replace "docs/runbooks.md" $settings.runbookUrl .annotations.runbook_url) }}
    {{- end }}
    {{- if not (has .alert $settings.disabled) }}
      {{- $rules = append $rules . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $rules }}
{{- end }}
{{- range $settings.disabled }}
  {{- if not (has . $known) }}
    {{- fail (printf "prometheusRule.disabled: no alert is called %s (known: %s)" . (join ", " $known)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "driftline.metadata" (dict "root" . "labels" $settings.labels) | nindent 2 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
