apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdBackup
metadata:
  name: example
spec:
  etcdCluster: {name: example}
  storageType: S3
  s3:
    path: backups/example.db
    awsSecret: aws
