{{/* The values of each enabled operator, by the name of its binary. */}}
{{- define "etcd-operator.operators" -}}
{{- $all := dict "etcd-operator" .Values.clusterOperator "etcd-backup-operator" .Values.backupOperator "etcd-restore-operator" .Values.restoreOperator -}}
{{- range $name, $operator := $all }}{{ if not $operator.enabled }}{{ $_ := unset $all $name }}{{ end }}{{ end -}}
{{- toYaml $all -}}
{{- end -}}

{{- define "etcd-operator.labels" -}}
app.kubernetes.io/name: {{ . }}
app.kubernetes.io/part-of: etcd-operator
{{- end -}}

{{/* A role of the given kind, with the given rules. */}}
{{- define "etcd-operator.role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ .home | quote }}
  {{- end }}
  labels: {{- include "etcd-operator.labels" .operator | nindent 4 }}
rules: {{- toYaml .rules | nindent 2 }}
{{- end -}}

{{/* Gives that role to the operator, in one namespace or else in all. */}}
{{- define "etcd-operator.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "etcd-operator.labels" .operator | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name | quote }}}
subjects: [{kind: ServiceAccount, name: {{ .operator }}, namespace: {{ .home | quote }}}]
{{- end -}}
