# The CRDs, to apply once over those that coreos/etcd-operator made. Theirs have this field on, and keep it unless it is
# named. It is not in config/crd, since the API server leaves out a false one, which GitOps tools would take for drift.
resources: [../crd]
patches:
  - target: {kind: CustomResourceDefinition}
    patch: |
      - {op: add, path: /spec/preserveUnknownFields, value: false}
