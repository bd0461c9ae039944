{{- $rbac := .Files.Get "files/rbac.yaml" | fromYaml }}
{{- range $name, $operator := include "etcd-operator.operators" . | fromYaml }}
{{- $rules := get $rbac $name }}
{{- $who := dict "operator" $name "home" $.Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "etcd-operator.labels" $name | nindent 4 }}
  {{- with $operator.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}

{{- $own := merge (dict "kind" "Role" "name" (printf "%s-lease" $name) "rules" $rules.own "namespace" $.Release.Namespace) $who }}
{{- include "etcd-operator.role" $own }}
{{- include "etcd-operator.binding" $own }}

{{- $served := merge (dict "kind" "ClusterRole" "name" (printf "%s:%s" $.Release.Namespace $name) "rules" $rules.served) $who }}
{{- include "etcd-operator.role" $served }}
{{- range $.Values.watchNamespaces | default (list "") }}
{{- include "etcd-operator.binding" (merge (dict "namespace" .) $served) }}
{{- end }}

{{- with $rules.cluster }}
{{- $cluster := merge (dict "kind" "ClusterRole" "name" (printf "%s:%s:surroundings" $.Release.Namespace $name) "rules" .) $who }}
{{- include "etcd-operator.role" $cluster }}
{{- include "etcd-operator.binding" $cluster }}
{{- end }}
{{- end }}
