apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdKeyRestore
metadata:
  name: example
spec:
  etcdCluster: {name: example}
  backup: {name: example}
  # A moment before the mistake, from kubectl etcd history.
  target: {time: "2030-01-31T12:00:00Z"}
  prefixes: [/app/config/]
