# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdbackups.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  names:
    kind: EtcdBackup
    plural: etcdbackups
    singular: etcdbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.etcdRevision
      name: Revision
      type: integer
    - jsonPath: .status.lastBackup.path
      name: Path
      type: string
    - jsonPath: .status.Reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          One snapshot of an etcd cluster, in an object store. Deleting this leaves the
          snapshot.
        properties:
          spec:
            description: What to back up, and where to.
            properties:
              abs:
                description: Azure Blob Storage. Not supported yet.
                properties:
                  absSecret:
                    description: A Secret with `storage-account` and `storage-key`.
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
              authSecret:
                description: "A Secret with an administrator's `username` and `password`. Default, with `etcdCluster`: its `status.rootSecret`."
                type: string
              backupPolicy:
                description: Limits.
                properties:
                  backupIntervalInSecond:
                    description: "Not supported yet: a value above 0 fails the backup."
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.backupPolicy.backupIntervalInSecond must be 0 or more
                      rule: self >= 0
                  maxBackups:
                    description: "Not supported yet: no backup is ever deleted."
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.backupPolicy.maxBackups must be 0 or more
                      rule: self >= 0
                  timeoutInSecond:
                    description: "The longest that one attempt may take. Default: no limit while it makes progress."
                    format: int64
                    type: integer
                type: object
              clientTLSSecret:
                description: |-
                  A Secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, or `tls.crt`, `tls.key` and
                  `ca.crt`, for endpoints that need TLS. Default, with `etcdCluster`: its `status.clientSecret`.
                type: string
              etcdCluster:
                description: The EtcdCluster to back up. Set this or `etcdEndpoints`.
                properties:
                  name:
                    description: The object's name.
                    type: string
                required:
                - name
                type: object
              etcdEndpoints:
                description: >-
                  Client endpoints of any etcd. A bare Service name is looked up in this
                  namespace.
                items:
                  type: string
                type: array
              gcs:
                description: Google Cloud Storage. Not supported yet.
                properties:
                  gcpSecret:
                    description: A Secret with `access-token` or `credentials.json`.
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
              oss:
                description: Alibaba Object Storage Service. Not supported yet.
                properties:
                  endpoint:
                    description: The store's URL.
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
              s3:
                description: Amazon S3, or a store that speaks its protocol.
                properties:
                  awsSecret:
                    description: >-
                      A Secret in this namespace, with an AWS `credentials` file and optionally a
                      `config` file.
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
                required:
                - path
                type: object
                x-kubernetes-validations:
                - message: set spec.s3.awsSecret to a Secret with an AWS credentials file
                  rule: has(self.awsSecret) && self.awsSecret != ''
              storageType:
                description: "`S3`. The block of the same name gives the location."
                type: string
                x-kubernetes-validations:
                - message: spec.storageType must be S3, ABS, GCS or OSS, in capitals
                  rule: self in ["S3", "ABS", "GCS", "OSS"]
            required:
            - storageType
            type: object
            x-kubernetes-validations:
            - message: spec.storageType is S3, so set spec.s3 with the backup's path
              rule: "!has(self.storageType) || self.storageType != 'S3' || has(self.s3)"
            - message: spec.storageType is ABS, so set spec.abs with the backup's path
              rule: "!has(self.storageType) || self.storageType != 'ABS' || has(self.abs)"
            - message: spec.storageType is GCS, so set spec.gcs with the backup's path
              rule: "!has(self.storageType) || self.storageType != 'GCS' || has(self.gcs)"
            - message: spec.storageType is OSS, so set spec.oss with the backup's path
              rule: "!has(self.storageType) || self.storageType != 'OSS' || has(self.oss)"
            - message: set exactly one of spec.etcdCluster.name and spec.etcdEndpoints
              rule: >-
                has(self.etcdCluster) != (has(self.etcdEndpoints) && size(self.etcdEndpoints) >
                0)
          status:
            description: How the backup went.
            properties:
              Reason:
                description: Why the last attempt failed.
                type: string
              conditions:
                description: "`Ready`: the snapshot is stored and verified."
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
              etcdRevision:
                description: The snapshot holds at least this revision.
                format: int64
                type: integer
              etcdVersion:
                description: The version of the member that was read.
                type: string
              lastBackup:
                description: The stored snapshot.
                properties:
                  path:
                    description: "`bucket/key`."
                    type: string
                  revision:
                    description: The snapshot holds at least this revision.
                    format: int64
                    type: integer
                  sha256:
                    description: The object's SHA-256, in hexadecimal.
                    type: string
                  size:
                    description: The object's size in bytes.
                    format: int64
                    type: integer
                required:
                - path
                - revision
                - sha256
                - size
                type: object
              lastSuccessDate:
                description: When the snapshot was started.
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              phase:
                description: "`Running`, `Retrying`, `Succeeded`, or `Failed` when only a change to the spec can help."
                enum:
                - Running
                - Retrying
                - Succeeded
                - Failed
                type: string
              sourceMember:
                description: The member that is, or was, read.
                type: string
              succeeded:
                description: Whether the snapshot is stored and verified.
                type: boolean
            type: object
        required:
        - spec
        title: EtcdBackup
        type: object
    served: true
    storage: true
    subresources:
      status: {}
