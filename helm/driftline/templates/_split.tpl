{{/* Refuses values under which a benchmark would go unwatched, or be watched twice. */}}
{{- define "driftline.checkSplit" -}}
{{- $config := fromYaml .Values.config }}
{{- if not (or (hasKey $config "kafka") (hasKey $config "Error")) }}
  {{- fail "mode split needs a kafka section in the config" }}
{{- end }}
{{- if .Values.persistence.existingClaim }}
  {{- fail "with mode split, set existingClaim on the scorer that is to have it, not under persistence" }}
{{- end }}
{{- $owners := dict }}
{{- $names := list }}
{{- range $scorer := .Values.scorers }}
  {{- if has .name $names }}{{ fail (printf "two scorers are called %s" .name) }}{{ end }}
  {{- $names = append $names .name }}
  {{- if and (not .benchmarks) (gt (len $.Values.scorers) 1) }}
    {{- fail (printf "the scorer %s needs a list of benchmarks, since it is not the only one" .name) }}
  {{- end }}
  {{- range .benchmarks }}
    {{- if hasKey $owners . }}{{ fail (printf "two scorers own the benchmark %s" .) }}{{ end }}
    {{- $_ := set $owners . $scorer.name }}
  {{- end }}
{{- end }}
{{- if $owners }}
  {{- /* Helm reads a name such as `no` as false, so the scorers are left to report those. */}}
  {{- range without (keys ($config.benchmarks | default dict) | sortAlpha) "true" "false" }}
    {{- if not (hasKey $owners .) }}{{ fail (printf "no scorer owns the benchmark %s" .) }}{{ end }}
  {{- end }}
{{- end }}
{{- end -}}
