{{- range .Values.disruptions }}
{{- $name := printf "kafkatest:%s:%s:disrupt-%s" $.Release.Namespace $.Release.Name .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "kafkatest.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    # patch withdraws a roll that Strimzi has not yet carried out.
    verbs: [list, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- if ne (.signals | default "exec") "node" }}
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  {{- end }}
  {{- if .network }}
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  # attach tells the network agent to begin and to end.
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [get, create]
  {{- end }}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, deletecollection]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kafkatest-disruption]
    verbs: [get, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "kafkatest.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "kafkatest.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
