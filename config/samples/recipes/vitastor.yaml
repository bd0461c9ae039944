# For Vitastor 3.1 or later. Not tested. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: vitastor
spec:
  size: 3
  service:
    type: LoadBalancer
  TLS:
    auto:
      duration: 8760h  # The hosts hold copies of the certificate, which you renew.
      extraSANs: [192.0.2.10]  # Replace with the load balancer's address.
  etcd:
    autoCompaction: {mode: revision, retention: "10"}
    extraArgs:
      max-txn-ops: "100000"
      max-request-bytes: "104857600"
