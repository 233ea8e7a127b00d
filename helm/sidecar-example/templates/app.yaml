{{- $driftline := .Subcharts.driftline }}
{{- $stores := eq $driftline.Values.mode "sidecar" }}
{{- if and $stores (gt (int .Values.replicas) 1) }}
{{- fail "each replica would see only its share of the traces: use replicated.yaml, which makes the sidecars samplers" }}
{{- end }}
# With a store, a StatefulSet, so that it outlasts each release of the application: that is when it is needed most.
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $stores }}
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $stores }}
  serviceName: {{ .Release.Name }}
  {{- end }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        {{- include "driftline.sidecarLabels" $driftline | nindent 8 }}
      annotations:
        {{- include "driftline.podAnnotations" $driftline | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext:
        # Any group will do: it lets the sidecar write to its volume.
        fsGroup: 10001
      initContainers:
        {{- include "driftline.sidecar" $driftline | nindent 8 }}
      containers:
        - name: app
          image: {{ .Values.image }}
          env:
            - {name: KAFKA_BOOTSTRAP_SERVERS, value: {{ quote .Values.brokers }}}
            - {name: TRACES_TOPIC, value: {{ quote .Values.topic }}}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        {{- include "driftline.volumes" $driftline | nindent 8 }}
  {{- if $stores }}
  volumeClaimTemplates:
    {{- include "driftline.volumeClaim" $driftline | nindent 4 }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
    - {name: http, port: 8080}
