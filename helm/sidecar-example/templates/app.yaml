{{- $driftline := .Subcharts.driftline }}
# A StatefulSet, so that the store outlasts each release of the application: that is when it is needed most.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}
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
  volumeClaimTemplates:
    {{- include "driftline.volumeClaim" $driftline | nindent 4 }}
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
