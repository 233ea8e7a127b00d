{{/* At most 44 characters: a role's suffix and a StatefulSet's revision hash must still fit in a label. */}}
{{- define "driftline.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-driftline" .Release.Name) (contains "driftline" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 44 | trimSuffix "-" -}}
{{- end -}}

{{/* Prometheus's job label. Every process of a release has the same one, and the rules aggregate by it. */}}
{{- define "driftline.job" -}}
{{ .Release.Namespace }}/{{ include "driftline.fullname" . }}
{{- end -}}

{{- define "driftline.secretName" -}}
{{ .Values.existingSecret | default (include "driftline.fullname" .) }}
{{- end -}}

{{- define "driftline.selectorLabels" -}}
app.kubernetes.io/name: driftline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "driftline.labels" -}}
{{ include "driftline.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: driftline-{{ .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes a dict: root, and optionally name, namespace, labels and annotations. */}}
{{- define "driftline.metadata" -}}
name: {{ .name | default (include "driftline.fullname" .root) }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels:
  {{- merge (dict) (include "driftline.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- with .annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}
