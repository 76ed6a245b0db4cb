{{- define "kafkatest.monitoring" -}}
name: {{ include "kafkatest.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kafkatest.labels" . | nindent 2 }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "kafkatest.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Keep the test's namespace label, instead of replacing it with the operator's.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kafkatest.monitoring" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  kafkatest.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
