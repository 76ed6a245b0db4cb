{{- /* These objects lie outside the release's namespace, so their name includes it. */ -}}
{{- $name := printf "kafkatest:%s:%s" .Release.Namespace .Release.Name }}
{{- /* A Role in each watched namespace; the empty name stands for the whole cluster. */ -}}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "kafkatest.labels" $ | nindent 4 }}
rules:
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests, kafkacanaries]
    verbs: [get, list, watch]
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests/status, kafkacanaries/status]
    verbs: [update]
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkas, kafkausers]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "kafkatest.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kafkatest.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
