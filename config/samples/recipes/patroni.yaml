# For Patroni with the scope db. See docs/recipes.md.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: patroni
spec:
  size: 3
  TLS:
    auto: {}
  auth:
    users:
      - name: db
        permissions: [{prefix: /service/db/, access: ReadWrite}]
