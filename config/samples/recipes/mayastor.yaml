# For Mayastor, which has no TLS or password for etcd. Not tested. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: mayastor
spec:
  size: 3
  pod:
    persistentVolumeClaimSpec:
      storageClassName: openebs-hostpath  # Any class that Mayastor does not serve.
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
  networkPolicy:
    clients:
      - podSelector: {}  # Every Pod in this namespace, which should be Mayastor's.
      - ipBlock: {cidr: 192.0.2.0/24}  # Replace with the nodes' addresses.
