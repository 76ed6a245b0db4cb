{{- if .Values.userRoles.enabled }}
{{- range $role, $verbs := dict "viewer" (list "get" "list" "watch") "editor" (list "get" "list" "watch" "create" "update" "patch" "delete") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "kafkatest.name" $ }}-{{ $role }}
  labels:
    {{- include "kafkatest.labels" $ | nindent 4 }}
    {{- if $.Values.userRoles.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-{{ eq $role "viewer" | ternary "view" "edit" }}: "true"
    {{- end }}
rules:
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests, kafkacanaries]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
