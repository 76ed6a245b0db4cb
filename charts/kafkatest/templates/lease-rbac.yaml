apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "kafkatest.name" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "kafkatest.name" . }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "kafkatest.name" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkatest.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "kafkatest.name" . }}-lease
subjects:
  - kind: ServiceAccount
    name: {{ include "kafkatest.serviceAccount" . }}
    namespace: {{ .Release.Namespace | quote }}
