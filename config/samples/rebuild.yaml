apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdMemberRebuild
metadata:
  name: example
spec:
  etcdCluster: {name: example}
  # From the cluster's status.members.
  memberName: example-bcdfghjklm
