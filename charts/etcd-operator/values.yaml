image:
  # Each operator's image is <registry>/<binary>:<tag>. `make images REGISTRY=...` pushes them.
  registry: localhost:5000
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The namespaces to serve. Empty serves all of them.
watchNamespaces: []

# Serve only the clusters, backups and restores that this label selector matches, such as shard=a.
selector: ""

# Let TLS.certManager name a ClusterIssuer or an external issuer. Whoever may create an EtcdCluster can then get any
# certificate from it, and so enter other namespaces' clusters that trust it.
allowSharedIssuers: false

crds:
  # Turn off in all but one release when several share a Kubernetes cluster.
  install: true

log:
  # text or json
  format: text
  # error, warn, info or debug
  level: info

clusterOperator:
  enabled: true
  # One replica works and the others stand by.
  replicas: 1
  # The requests suit up to 100 clusters. For 1,000, ask for 100m and 128Mi. See docs/performance.md.
  resources:
    requests: {cpu: 30m, memory: 32Mi}
    limits: {memory: 512Mi}

backupOperator:
  enabled: true
  # All replicas work, each on its share of the backups.
  replicas: 1
  # For each replica. Each snapshot holds 16Mi.
  maxConcurrentSnapshots: 4
  # Lend the operator's own cloud identity to every EtcdBackup that has no credentials, in any namespace.
  ambientCredentials: false
  # Where a cloud takes that identity from, such as eks.amazonaws.com/role-arn.
  serviceAccountAnnotations: {}
  # Takes the place of replicas.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 4
    # With a metrics adapter, the Pods metric etcd_operator_backup_backlog is a closer measure.
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 500m}}}
  # The request suits one snapshot at a time, and the limit four beside continuous backups.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 512Mi}

restoreOperator:
  enabled: true
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 24Mi}
    limits: {memory: 128Mi}

monitoring:
  # The first three need the Prometheus Operator's CRDs.
  # Scrapes the operators.
  serviceMonitor: false
  # Scrapes etcd's own metrics from every member. With spec.networkPolicy, name Prometheus in its scrapers.
  podMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # For those objects, such as the label that your Prometheus selects by.
  labels: {}
  interval: 30s
  # The address of the docs folder, for the alerts' links.
  docsURL: docs

# These apply to all three operators.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
# An operator leaves a dead node quickly, since that is when it is needed.
tolerations:
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
affinity: {}
priorityClassName: ""
# The images run as user 65532 unless this, or the platform, says otherwise.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
