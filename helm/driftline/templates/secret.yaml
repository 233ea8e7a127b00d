{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "driftline.fullname" .)).data | default dict }}
# Kept after an uninstall, as the volume is: the stored hashes mean nothing under another key.
apiVersion: v1
kind: Secret
metadata:
  {{- include "driftline.metadata" (dict "root" . "annotations" (dict "helm.sh/resource-policy" "keep")) | nindent 2 }}
type: Opaque
data:
  {{- range list "DRIFTLINE_TOKEN" "DRIFTLINE_INGEST_TOKEN" "DRIFTLINE_HASH_KEY" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
