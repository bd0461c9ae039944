{{- with .Values.backupOperator }}
{{- if and .enabled .autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: etcd-backup-operator
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "etcd-operator.labels" "etcd-backup-operator" | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: etcd-backup-operator}
  minReplicas: {{ .autoscaling.minReplicas }}
  maxReplicas: {{ .autoscaling.maxReplicas }}
  metrics: {{- toYaml .autoscaling.metrics | nindent 4 }}
{{- end }}
{{- end }}
