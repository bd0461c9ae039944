# Replaces the cluster's data with the backup's.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdRestore
metadata:
  name: example
spec:
  etcdCluster: {name: example}
  backup: {name: example}
