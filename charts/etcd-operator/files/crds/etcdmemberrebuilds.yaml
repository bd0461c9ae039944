# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdmemberrebuilds.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  names:
    kind: EtcdMemberRebuild
    plural: etcdmemberrebuilds
    singular: etcdmemberrebuild
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.memberName
      name: Member
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          Replaces one member with a new one on a fresh volume, which joins as a learner
          first.
        properties:
          spec:
            description: Which member to rebuild. It cannot be edited.
            properties:
              etcdCluster:
                description: The EtcdCluster that the member belongs to.
                properties:
                  name:
                    description: The object's name.
                    type: string
                required:
                - name
                type: object
              memberName:
                description: The member, as the cluster's `status.members` names it.
                type: string
              nodeName:
                description: "The node that the new member starts on. Default: the scheduler's choice."
                type: string
            required:
            - etcdCluster
            - memberName
            type: object
            x-kubernetes-validations:
            - message: "spec must not change: create another EtcdMemberRebuild"
              rule: self == oldSelf
          status:
            description: How far the rebuild has come.
            properties:
              conditions:
                description: "`Ready`: the rebuild has succeeded."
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
              message:
                description: What it is waiting for, or why it failed.
                type: string
              newMemberName:
                description: The member that takes the old one's place.
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              phase:
                description: "`Pending`, `Running`, then `Succeeded` or `Failed`."
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
            type: object
        required:
        - spec
        title: EtcdMemberRebuild
        type: object
    served: true
    storage: true
    subresources:
      status: {}
