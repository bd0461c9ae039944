apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdBackup
metadata:
  name: example-continuous
spec:
  etcdCluster: {name: example}
  storageType: S3
  s3:
    path: backups/example
    awsSecret: aws
  backupPolicy: {schedule: "0 */6 * * *", maxAge: 336h}
  continuous: {}
  compression: zstd
  drill: {schedule: "@daily"}
