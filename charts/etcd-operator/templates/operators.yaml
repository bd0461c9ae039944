{{- range $name, $operator := include "etcd-operator.operators" . | fromYaml }}
{{- $image := printf "%s/%s:%s" (trimSuffix "/" $.Values.image.registry) $name ($.Values.image.tag | default $.Chart.AppVersion | toString) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "etcd-operator.labels" $name | nindent 4 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $operator) }}
  replicas: {{ $operator.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "etcd-operator.labels" $name | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "etcd-operator.labels" $name | fromYaml) $.Values.podLabels | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext: {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      affinity:
        {{- if $.Values.affinity }}
        {{- toYaml $.Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: {{ $name }}}}
        {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ $image | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [/usr/local/bin/{{ $name }}]
          args:
            - {{ if $.Values.watchNamespaces }}--namespaces={{ join "," $.Values.watchNamespaces }}{{ else }}--all-namespaces{{ end }}
            {{- with $.Values.selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            - --log-format={{ $.Values.log.format }}
            - --log-level={{ $.Values.log.level }}
            {{- if eq $name "etcd-backup-operator" }}
            - --max-concurrent-snapshots={{ $operator.maxConcurrentSnapshots }}
            {{- if $operator.ambientCredentials }}
            - --ambient-credentials
            {{- end }}
            {{- end }}
            {{- if and (eq $name "etcd-operator") $.Values.allowSharedIssuers }}
            - --allow-shared-issuers
            {{- end }}
          env:
            - {name: MY_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MY_POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          resources: {{- toYaml $operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
