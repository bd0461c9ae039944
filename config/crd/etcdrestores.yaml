# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdrestores.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  names:
    kind: EtcdRestore
    plural: etcdrestores
    singular: etcdrestore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.etcdCluster.name
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.restoredRevision
      name: Revision
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          Replaces a cluster's data with a backup's, once. The cluster is untouched until
          the backup is proven.
        properties:
          spec:
            description: Which backup to restore, and into which cluster.
            properties:
              abs:
                description: Azure Blob Storage.
                properties:
                  absSecret:
                    description: >-
                      A Secret with `storage-account` and `storage-key`, and optionally `cloud` and
                      `ca.crt`.
                    type: string
                  endpoint:
                    description: "The account's URL. Default: that of its cloud."
                    type: string
                  path:
                    description: "`container/key`."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.abs.path must be bucket/key with no scheme, such as backups/etcd.db
                      rule: self.matches('^[^/:]+/.+')
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: set spec.abs.absSecret to a Secret with the store's keys
                  rule: has(self.absSecret) && self.absSecret != ''
              attempt:
                description: Change this number to run the same restore again.
                format: int64
                type: integer
              backup:
                description: The EtcdBackup that is restored. Set this or `backupStorageType`.
                properties:
                  name:
                    description: The object's name.
                    type: string
                required:
                - name
                type: object
              backupStorageType:
                description: "`S3`, `ABS`, `GCS` or `OSS`. The block of the same name gives the location."
                type: string
                x-kubernetes-validations:
                - message: spec.backupStorageType must be S3, ABS, GCS or OSS, in capitals
                  rule: self in ["S3", "ABS", "GCS", "OSS"]
              dryRun:
                description: Prove that the backup opens, and leave the cluster alone.
                type: boolean
              encryption:
                description: "The private keys. Default, with `backup`: that object's Secret."
                properties:
                  secret:
                    description: >-
                      A Secret of age keys, one a line. A backup reads the public ones in
                      `recipients`, and a restore `identity`.
                    type: string
                required:
                - secret
                type: object
              etcdCluster:
                description: The EtcdCluster whose data is replaced. A dry run needs none.
                properties:
                  name:
                    description: The object's name.
                    type: string
                    x-kubernetes-validations:
                    - message: spec.etcdCluster.name must name an EtcdCluster in this namespace
                      rule: self.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
                required:
                - name
                type: object
              gcs:
                description: Google Cloud Storage.
                properties:
                  endpoint:
                    description: "The store's URL. Default: Google's."
                    type: string
                  gcpSecret:
                    description: >-
                      A Secret with `access-token` or `credentials.json`. Without one, the Pod's
                      identity is used where that is allowed.
                    type: string
                  path:
                    description: "`bucket/key`."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.gcs.path must be bucket/key with no scheme, such as backups/etcd.db
                      rule: self.matches('^[^/:]+/.+')
                required:
                - path
                type: object
              lineage:
                description: >-
                  The ID of the lineage to restore, from `kubectl etcd backups`. Needed where the
                  path holds several.
                type: string
              oss:
                description: Alibaba Object Storage Service.
                properties:
                  endpoint:
                    description: "The store's URL. Default: `https://oss-cn-hangzhou.aliyuncs.com`."
                    type: string
                  ossSecret:
                    description: A Secret with `accessKeyID` and `accessKeySecret`.
                    type: string
                  path:
                    description: "`bucket/key`."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.oss.path must be bucket/key with no scheme, such as backups/etcd.db
                      rule: self.matches('^[^/:]+/.+')
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: set spec.oss.ossSecret to a Secret with the store's keys
                  rule: has(self.ossSecret) && self.ossSecret != ''
              overwrite:
                description: Needed to replace the data of a cluster whose name differs from this object's.
                type: boolean
              pod:
                description: Settings of the Pod that downloads and checks the backup.
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: >-
                      More labels. `app`, and keys that start with `etcd_` or
                      `etcd.database.coreos.com/`, are reserved.
                    maxProperties: 256
                    type: object
                    x-kubernetes-validations:
                    - message: "spec.pod.labels must not use the reserved key app, nor one that starts with etcd_ or etcd.database.coreos.com/: rename the label"
                      rule: >-
                        self.all(key, key != 'app' && !key.startsWith('etcd_') &&
                        !key.startsWith('etcd.database.coreos.com/'))
                  serviceAccountName:
                    description: "The Pod's ServiceAccount. Default: the members'."
                    type: string
                    x-kubernetes-validations:
                    - message: "spec.pod.serviceAccountName must not be an operator's ServiceAccount: use one of your own"
                      rule: "!(self in [\"etcd-operator\", \"etcd-backup-operator\", \"etcd-restore-operator\"])"
                type: object
              s3:
                description: Amazon S3, or a store that speaks its protocol.
                properties:
                  awsSecret:
                    description: >-
                      A Secret in this namespace, with an AWS `credentials` file and optionally
                      `config` and `ca.crt`. Without the first, the web identity of the Pod is used where
                      that is allowed.
                    type: string
                  endpoint:
                    description: "The store's URL. Without a scheme it is HTTPS. Default: Amazon's."
                    type: string
                  forcePathStyle:
                    description: >-
                      Put the bucket in the URL's path, not its host name. Most self-hosted stores
                      need this.
                    type: boolean
                  path:
                    description: "`bucket/key`."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.s3.path must be bucket/key with no scheme, such as backups/etcd.db
                      rule: self.matches('^[^/:]+/.+')
                type: object
                x-kubernetes-validations:
                - message: set spec.s3.path to bucket/key
                  rule: has(self.path)
              target:
                description: "The point of a recurring backup to restore. Default: the latest."
                properties:
                  revision:
                    description: Exactly this revision.
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.target.revision must be 1 or more
                      rule: self >= 1
                  time:
                    description: The last state known at this time, such as `2030-01-31T12:00:00Z`.
                    type: string
                    x-kubernetes-validations:
                    - message: spec.target.time must be a time with its zone, such as 2030-01-31T12:00:00Z
                      rule: >-
                        self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9.]{2,12}(Z|[-+][0-9]{2}:[0-9]{2})$')
                type: object
                x-kubernetes-validations:
                - message: spec.target must set revision or time, not both
                  rule: "!has(self.revision) || !has(self.time)"
            type: object
            x-kubernetes-validations:
            - message: spec.backupStorageType is S3, so set spec.s3 with the backup's path
              rule: "!has(self.backupStorageType) || self.backupStorageType != 'S3' || has(self.s3)"
            - message: spec.backupStorageType is ABS, so set spec.abs with the backup's path
              rule: "!has(self.backupStorageType) || self.backupStorageType != 'ABS' || has(self.abs)"
            - message: spec.backupStorageType is GCS, so set spec.gcs with the backup's path
              rule: "!has(self.backupStorageType) || self.backupStorageType != 'GCS' || has(self.gcs)"
            - message: spec.backupStorageType is OSS, so set spec.oss with the backup's path
              rule: "!has(self.backupStorageType) || self.backupStorageType != 'OSS' || has(self.oss)"
            - message: set exactly one of spec.backup.name and spec.backupStorageType
              rule: has(self.backup) != has(self.backupStorageType)
            - message: set spec.etcdCluster.name, or spec.dryRun
              rule: has(self.etcdCluster) || (has(self.dryRun) && self.dryRun)
          status:
            description: How far the restore has come.
            properties:
              conditions:
                description: "`Ready`: the restore has succeeded. Until then its message says what it waits for."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    lastUpdateTime:
                      description: Written by coreos/etcd-operator only.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: The aspect, such as `Ready`.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              endedAt:
                description: When it succeeded or failed.
                type: string
              fingerprint:
                description: A digest of the name, backup, lineage, target and `attempt` that this describes.
                type: string
              lineage:
                description: The lineage that the data came from.
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              phase:
                description: "`Pending`, `Staging`, `Restoring`, then `Succeeded` or `Failed`. Editing a failed restore runs it again."
                enum:
                - Pending
                - Staging
                - Restoring
                - Succeeded
                - Failed
                type: string
              reason:
                description: Why it failed.
                type: string
              restoredRevision:
                description: The backup's revision. The cluster continues from a higher one.
                format: int64
                type: integer
              restoredTime:
                description: >-
                  A time at which the restored state was the latest. It can be well before
                  `spec.target.time` where no log is kept.
                type: string
              staged:
                description: The proven snapshot, while the cluster operator needs it.
                properties:
                  image:
                    description: The image that fetches it.
                    type: string
                  keySecret:
                    description: The Secret with the one-time key.
                    type: string
                  origin:
                    description: Where in the backup the data came from.
                    properties:
                      history:
                        description: >-
                          Which of its histories. Each restore or quorum recovery starts one with a
                          higher number.
                        format: int64
                        type: integer
                      lineage:
                        description: The lineage's ID.
                        type: string
                      revision:
                        description: The revision that was restored.
                        format: int64
                        type: integer
                    required:
                    - history
                    - lineage
                    - revision
                    type: object
                  revision:
                    description: The snapshot's revision.
                    format: int64
                    type: integer
                  run:
                    description: Tells this run from those of earlier objects and earlier edits.
                    type: string
                  sha256:
                    description: The snapshot's SHA-256, in hexadecimal.
                    type: string
                  url:
                    description: Serves the snapshot, encrypted.
                    type: string
                required:
                - image
                - keySecret
                - revision
                - run
                - sha256
                - url
                type: object
              succeeded:
                description: True only once the cluster serves the restored data.
                type: boolean
            type: object
        required:
        - spec
        title: EtcdRestore
        type: object
        x-kubernetes-validations:
        - message: metadata.name is also a label, so it must be at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
