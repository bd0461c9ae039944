# For Cilium, in a Kubernetes cluster other than the one that it serves. Not tested. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: cilium
spec:
  size: 3
  service:
    type: LoadBalancer
  TLS:
    auto:
      duration: 8760h  # Cilium holds a copy of the certificate, which you renew.
      extraSANs: [cilium-etcd.example.com]  # Replace with the load balancer's name.
