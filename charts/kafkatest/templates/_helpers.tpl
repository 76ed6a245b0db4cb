{{/* Truncated, so that the name with a suffix fits the 63 characters of a Service name. */}}
{{- define "kafkatest.name" -}}
{{- ternary .Release.Name (printf "%s-kafkatest" .Release.Name) (contains "kafkatest" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{/* The prefix keeps this account out of the default allowedServiceAccounts, so that no test can run as the operator. */}}
{{- define "kafkatest.serviceAccount" -}}
operator-{{ include "kafkatest.name" . }}
{{- end -}}

{{- define "kafkatest.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "kafkatest.selector" -}}
app.kubernetes.io/name: kafkatest
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "kafkatest.labels" -}}
{{ include "kafkatest.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}
