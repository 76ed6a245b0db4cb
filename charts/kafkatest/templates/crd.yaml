{{- /*
Helm never upgrades what is in crds/, so the CRDs are a template. They are read as data, which leaves
any braces in their descriptions alone. Deleting one would delete every resource of its kind, hence `keep`.
*/ -}}
{{- if .Values.crd.install }}
{{- range $file := list "files/crd.yaml" "files/canary-crd.yaml" }}
{{- $crd := $.Files.Get $file | required (print $file " is missing: run `make generate`") | fromYaml }}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge $crd $keep | toYaml }}
{{- end }}
{{- end }}
