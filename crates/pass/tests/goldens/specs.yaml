# The spread of specs that the goldens pin. Each gives expected/<name>.yaml.
minimal:
  size: 3
ephemeral:
  size: 3
  version: 3.5.37
  storage: {ephemeral: true}
tuned:
  size: 3
  learners: 1
  version: 3.7.5
  repository: registry.example/etcd
  storage: {retain: true}
  service: {type: LoadBalancer, annotations: {lb.example/internal: "true"}}
  networkPolicy:
    clients: [{podSelector: {matchLabels: {app: shop}}}]
    scrapers: [{namespaceSelector: {}}]
  etcd:
    quotaBackendBytes: 8Gi
    autoCompaction: {mode: revision, retention: "1000"}
    extraArgs: {log-level: "$(warn)", listen-metrics-urls: "http://0.0.0.0:9379, http://0.0.0.0:2381"}
  pod:
    labels: {team: shop, app: mine}
    annotations: {note: kept, etcd.database.coreos.com/ledger: dropped}
    antiAffinity: true
    nodeSelector: {disk: ssd}
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 60}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}]
    resources: {limits: {memory: 2Gi}}
    etcdEnv: [{name: ETCD_SNAPSHOT_COUNT, value: "500"}]
    securityContext: {runAsUser: 1000}
    priorityClassName: high
    imagePullSecrets: [{name: pull}]
    serviceAccountName: etcd
    ClusterDomain: .corp.example
    persistentVolumeClaimSpec:
      storageClassName: fast
      accessModes: [ReadWriteOncePod]
      resources: {requests: {storage: 1500Mi}}
own-affinity:
  size: 3
  version: 3.4.23
  TLS: {auto: {}, acceptPlaintext: true}
  pod:
    antiAffinity: true
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [db]}]}]
secured:
  size: 3
  TLS: {auto: {extraSANs: [Etcd.Example, 10.0.0.1]}}
  auth:
    roles: [{name: reader, permissions: [{prefix: /shop/, access: Read}]}]
    users: [{name: shop, roles: [reader]}, {name: cron, authentication: Certificate}]
cert-manager:
  size: 3
  TLS: {certManager: {issuerRef: {name: clients}, peerIssuerRef: {name: peers}, duration: 720h}}
  auth:
    users: [{name: cron, authentication: Certificate}]
legacy:
  size: 3
  version: 3.2.21
  etcd: {autoCompaction: {retention: 90m}}
  TLS: {static: {member: {peerSecret: peer, serverSecret: server}, operatorSecret: operator}}
invalid:
  size: 3
  failover: {after: soon}
