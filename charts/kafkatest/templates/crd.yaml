{{- /*
Helm never upgrades what is in crds/, so the CRD is a template. It is read as data, which leaves
any braces in its descriptions alone. Deleting it would delete every KafkaTest, hence `keep`.
*/ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/crd.yaml" | required "files/crd.yaml is missing: run `make generate`" | fromYaml }}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- merge $crd $keep | toYaml }}
{{- end }}
