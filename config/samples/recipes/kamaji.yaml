# For Kamaji. Not tested. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: kamaji
spec:
  size: 3
  TLS:
    certManager:
      # Two CA Issuers that you create. Kamaji gets the key of the first alone.
      issuerRef: {name: kamaji-client-ca}
      peerIssuerRef: {name: kamaji-peer-ca}
  auth:
    users:
      - name: kamaji
        authentication: Certificate
        roles: [root]  # It creates a user and a role for each tenant.
