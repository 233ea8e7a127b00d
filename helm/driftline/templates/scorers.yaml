{{- if eq .Values.mode "split" }}
{{- include "driftline.checkSplit" . }}
{{- range .Values.scorers }}
{{- $component := printf "scorer-%s" .name }}
{{- $name := printf "%s-%s" (include "driftline.fullname" $) $component }}
{{- if gt (len $name) 52 }}
  {{- fail (printf "%s is too long for a StatefulSet: shorten the scorer's name, or set fullnameOverride" $name) }}
{{- end }}
{{- $args := list "--role" "scorer" }}
{{- with .benchmarks }}{{ $args = concat $args (list "--benchmarks" (join "," .)) }}{{ end }}
{{- $process := dict "root" $ "name" $name "component" $component "args" $args "resources" .resources "claim" .existingClaim }}
---
{{ include "driftline.statefulSet" $process }}
---
{{ include "driftline.service" $process }}
{{- end }}
{{- end }}
