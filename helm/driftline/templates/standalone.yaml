{{- if eq .Values.mode "standalone" }}
{{- $process := dict "root" . "component" "all" }}
{{ include "driftline.statefulSet" $process }}
---
{{ include "driftline.service" $process }}
{{- end }}
