apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "kafkatest.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
