{{- define "kafkatest.monitoring" -}}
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
  name: {{ include "kafkatest.name" . }}
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "kafkatest.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Keep the test's namespace label, instead of replacing it with the operator's.
      honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "kafkatest.name" . }}-canary
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchExpressions:
      - {key: kafkatest.dev/canary, operator: Exists}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # The Prometheus Operator adds the namespace label. The annotation has the canary's whole name.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_annotation_kafkatest_dev_canary], targetLabel: canary}
        - {action: replace, replacement: kafkatest-canary, targetLabel: job}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "kafkatest.name" . }}
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- $canaryRules := .Files.Get "files/canary-rules.yaml" | fromYaml }}
{{- range $canaryRules.groups }}
{{- range .rules }}
{{- if eq (.record | default "") "kafkatest_canary:objective:percent" }}
{{- $objective := get ($.Values.monitoring.objectives | default dict) .labels.slo }}
{{- $_ := set . "expr" (empty $objective | ternary .expr (printf "vector(%v)" $objective)) }}
{{- end }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "kafkatest.name" . }}-canary
  {{- include "kafkatest.monitoring" . | nindent 2 }}
spec:
  {{- toYaml $canaryRules | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kafkatest.name" . }}
  {{- include "kafkatest.monitoring" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  kafkatest.json: {{ .Files.Get "files/dashboard.json" | quote }}
  kafkatest-canary.json: {{ .Files.Get "files/canary-dashboard.json" | quote }}
{{- end }}
