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
    - jsonPath: .status.lastSuccessDate
      name: Last
      type: date
    - jsonPath: .status.recoverable.toRevision
      name: Recoverable
      type: integer
    - jsonPath: .status.drill.result
      name: Drill
      type: string
    - jsonPath: .status.lineage
      name: Lineage
      priority: 1
      type: string
    - jsonPath: .status.lastBackup.path
      name: Path
      priority: 1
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
        description: "Backups of an etcd cluster in an object store: once, on a schedule, or continuously. Deleting this leaves them."
        properties:
          spec:
            description: What to back up, and where to.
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
              authSecret:
                description: "A Secret with an administrator's `username` and `password`. Default, with `etcdCluster`: its `status.rootSecret`."
                type: string
              backupPolicy:
                description: When snapshots are taken, and how long they are kept.
                properties:
                  backupIntervalInSecond:
                    description: Takes a snapshot this often. Set this or `schedule`.
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.backupPolicy.backupIntervalInSecond must be 0 or more
                      rule: self >= 0
                  maxAge:
                    description: "How long it keeps them, such as `720h`. Default: for ever."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.backupPolicy.maxAge must be a duration such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$') && self != ''
                  maxBackups:
                    description: "How many snapshots a recurring backup keeps. Default: all."
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.backupPolicy.maxBackups must be 0 or more
                      rule: self >= 0
                  schedule:
                    description: Takes a snapshot at the times of this cron expression, such as `0 */6 * * *`.
                    type: string
                  suspend:
                    description: Stops the schedule, the log and the drills. A run on demand still works.
                    type: boolean
                  timeZone:
                    description: "The zone of `schedule` and `drill.schedule`, such as `Europe/Paris`. Default: UTC."
                    type: string
                  timeoutInSecond:
                    description: "The longest that one attempt may take. Default: no limit while it makes progress."
                    format: int64
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: spec.backupPolicy must set schedule or backupIntervalInSecond, not both
                  rule: "!has(self.schedule) || !has(self.backupIntervalInSecond) || self.backupIntervalInSecond == 0"
              clientTLSSecret:
                description: "A Secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, or `tls.crt`, `tls.key` and `ca.crt`, for endpoints that need TLS. Default, with `etcdCluster`: its `status.clientSecret`."
                type: string
              compression:
                description: "`zstd`, or `none` (the default)."
                enum:
                - none
                - zstd
                type: string
              continuous:
                description: >-
                  Also logs every change, so that a restore can reach any revision or moment.
                  `{}` is enough.
                properties:
                  flushIntervalInSecond:
                    description: "How often changes are stored, 1 to 3600. Default: 1."
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.continuous.flushIntervalInSecond must be from 1 to 3600
                      rule: self >= 1 && self <= 3600
                  snapshotAfterRevisions:
                    description: "A new snapshot is taken after this many revisions, so that replay stays short. Default: 200000."
                    format: int64
                    type: integer
                    x-kubernetes-validations:
                    - message: spec.continuous.snapshotAfterRevisions must be 100 or more
                      rule: self >= 100
                type: object
              drill:
                description: Proves on a schedule that the latest backup can be restored.
                properties:
                  encryption:
                    description: "The private keys. Default: the backup's own `encryption`."
                    properties:
                      secret:
                        description: >-
                          A Secret of age keys, one a line. A backup reads the public ones in
                          `recipients`, and a restore `identity`.
                        type: string
                    required:
                    - secret
                    type: object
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
                        - message: "spec.drill.pod.labels must not use the reserved key app, nor one that starts with etcd_ or etcd.database.coreos.com/: rename the label"
                          rule: >-
                            self.all(key, key != 'app' && !key.startsWith('etcd_') &&
                            !key.startsWith('etcd.database.coreos.com/'))
                      serviceAccountName:
                        description: "The Pod's ServiceAccount. Default: the members'."
                        type: string
                        x-kubernetes-validations:
                        - message: "spec.drill.pod.serviceAccountName must not be an operator's ServiceAccount: use one of your own"
                          rule: "!(self in [\"etcd-operator\", \"etcd-backup-operator\", \"etcd-restore-operator\"])"
                    type: object
                  schedule:
                    description: A cron expression. The first drill follows the first snapshot at once.
                    type: string
                  timeout:
                    description: "A drill that has not ended after this long fails. One whose Pod cannot start fails by its next slot. Default: 1h."
                    type: string
                    x-kubernetes-validations:
                    - message: spec.drill.timeout must be a duration such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$') && self != ''
                required:
                - schedule
                type: object
              encryption:
                description: Encrypts with age, before anything leaves the operator.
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
                description: >-
                  The EtcdCluster to back up. Set this or `etcdEndpoints`. With neither, a
                  suspended backup only lists its path.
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
              storageType:
                description: "`S3`, `ABS`, `GCS` or `OSS`. The block of the same name gives the location."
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
                0) || !has(self.etcdCluster) && !(has(self.etcdEndpoints) &&
                size(self.etcdEndpoints) > 0) && has(self.s3) && !has(self.s3.path) || !has(self.etcdCluster) &&
                has(self.backupPolicy) && has(self.backupPolicy.suspend) && self.backupPolicy.suspend
            - message: set spec.s3.path to bucket/key
              rule: "!has(self.s3) || has(self.s3.path) || !has(self.etcdCluster) && !(has(self.etcdEndpoints) && size(self.etcdEndpoints) > 0) && has(self.s3) && !has(self.s3.path)"
          status:
            description: How the backup went.
            properties:
              Reason:
                description: Why the last attempt failed.
                type: string
              clusterID:
                description: The etcd cluster ID of the last snapshot, in hexadecimal.
                type: string
              conditions:
                description: "`Ready`: the last snapshot is stored and verified, and any log is keeping up. `PathShared`: the path holds other lineages. `LineageDeleted`: how the annotation `etcd.database.coreos.com/delete-lineage` has fared."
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
              drill:
                description: The last drill to end.
                properties:
                  durationInSecond:
                    description: How long it took.
                    format: int64
                    type: integer
                  message:
                    description: What it reached, or why it failed.
                    type: string
                  result:
                    description: "`Passed` or `Failed`."
                    type: string
                  time:
                    description: When it ended.
                    type: string
                required:
                - durationInSecond
                - message
                - result
                - time
                type: object
              etcdRevision:
                description: The snapshot holds at least this revision.
                format: int64
                type: integer
              etcdVersion:
                description: The version of the member that was read.
                type: string
              gap:
                description: What was missed just before the present log began, if anything.
                properties:
                  fromRevision:
                    description: The revision at its start.
                    format: int64
                    type: integer
                  fromTime:
                    description: The time of its start.
                    type: string
                  toRevision:
                    description: The revision at its end.
                    format: int64
                    type: integer
                  toTime:
                    description: The time of its end.
                    type: string
                required:
                - fromRevision
                - fromTime
                - toRevision
                - toTime
                type: object
              history:
                description: >-
                  The number of that snapshot's history. Each restore or quorum recovery starts
                  one with a higher number.
                format: int64
                type: integer
              lastBackup:
                description: The last snapshot to be stored.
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
              lastRequest:
                description: >-
                  The last value of the annotation `etcd.database.coreos.com/run` that was
                  carried out.
                type: string
              lastSuccessDate:
                description: When the snapshot was started.
                type: string
              lineage:
                description: >-
                  The ID of the lineage that it writes, and that the rest of this status
                  describes.
                type: string
              nextRun:
                description: When the schedule next calls for one.
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              otherLineages:
                description: >-
                  The other lineages on the path, the latest to arrive first, up to 100. None of
                  them is pruned.
                items:
                  description: What a path in a store holds of one lineage.
                  properties:
                    fromRevision:
                      description: The revision of its first snapshot.
                      format: int64
                      type: integer
                    fromTime:
                      description: The time of its first snapshot.
                      type: string
                    id:
                      description: What to give an EtcdRestore as `spec.lineage`.
                      type: string
                    keys:
                      description: The number of keys when they were last counted.
                      format: int64
                      type: integer
                    parent:
                      description: The other lineage that its data was restored from.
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
                    snapshots:
                      description: The number of its snapshots.
                      format: int64
                      type: integer
                    toRevision:
                      description: The last revision that it holds.
                      format: int64
                      type: integer
                    toTime:
                      description: The last time that it holds.
                      type: string
                    writer:
                      description: >-
                        The EtcdBackup that wrote it last, as `namespace/name`. Older objects do not
                        say.
                      type: string
                  type: object
                type: array
              ownLineage:
                description: What the path holds of that lineage.
                properties:
                  fromRevision:
                    description: The revision of its first snapshot.
                    format: int64
                    type: integer
                  fromTime:
                    description: The time of its first snapshot.
                    type: string
                  id:
                    description: What to give an EtcdRestore as `spec.lineage`.
                    type: string
                  keys:
                    description: The number of keys when they were last counted.
                    format: int64
                    type: integer
                  parent:
                    description: The other lineage that its data was restored from.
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
                  snapshots:
                    description: The number of its snapshots.
                    format: int64
                    type: integer
                  toRevision:
                    description: The last revision that it holds.
                    format: int64
                    type: integer
                  toTime:
                    description: The last time that it holds.
                    type: string
                  writer:
                    description: >-
                      The EtcdBackup that wrote it last, as `namespace/name`. Older objects do not
                      say.
                    type: string
                type: object
              phase:
                description: "`Running`, `Retrying`, `Suspended`, `Succeeded` (once) or `Scheduled` (recurring), or `Failed` when only a change to the spec can help."
                enum:
                - Running
                - Retrying
                - Scheduled
                - Suspended
                - Succeeded
                - Failed
                type: string
              recoverable:
                description: >-
                  What the present log can be restored to. It is written at most every ten
                  seconds.
                properties:
                  fromRevision:
                    description: The revision at its start.
                    format: int64
                    type: integer
                  fromTime:
                    description: The time of its start.
                    type: string
                  toRevision:
                    description: The revision at its end.
                    format: int64
                    type: integer
                  toTime:
                    description: The time of its end.
                    type: string
                required:
                - fromRevision
                - fromTime
                - toRevision
                - toTime
                type: object
              sourceMember:
                description: The member that is, or was, read.
                type: string
              succeeded:
                description: Whether the last attempt succeeded.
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
