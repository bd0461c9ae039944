# For Teleport. Not tested. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: teleport
spec:
  size: 3
  TLS:
    auto:
      duration: 8760h  # Teleport needs a restart to read a renewed certificate.
