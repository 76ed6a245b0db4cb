{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "kafkatest.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kafkatest.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        {{- range .Values.networkPolicy.apiServerPorts }}
        - {port: {{ . }}}
        {{- end }}
{{- end }}
