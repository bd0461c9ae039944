apiVersion: v1
kind: Namespace
metadata:
  name: etcd-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
