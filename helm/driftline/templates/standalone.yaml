{{- if eq .Values.mode "standalone" }}
# A StatefulSet starts no pod until the last one is gone, so two never share the store.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "driftline.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "driftline.fullname" . }}
  # With the default policy, a pod that a wrong config keeps unready would block the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "driftline.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: all
  template:
    {{- include "driftline.pod" (dict "root" . "component" "all") | nindent 4 }}
  {{- with include "driftline.volumeClaim" . }}
  volumeClaimTemplates:
    {{- . | nindent 4 }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "driftline.metadata" (dict "root" . "annotations" .Values.service.annotations) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "driftline.selectorLabels" . | nindent 4 }}
    app.kubernetes.io/component: all
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: driftline}
{{- end }}
