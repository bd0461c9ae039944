apiVersion: v2
name: etcd-operator
description: Runs, heals, upgrades, backs up and restores etcd clusters
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [etcd, operator, backup]
annotations:
  artifacthub.io/license: Apache-2.0
