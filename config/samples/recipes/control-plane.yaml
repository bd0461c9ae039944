# For kube-apiserver. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: control-plane
spec:
  size: 3
  TLS:
    auto: {}
