---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: heartbeats.example.com
spec:
  group: example.com
  names:
    kind: Heartbeat
    listKind: HeartbeatList
    plural: heartbeats
    singular: heartbeat
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Heartbeat shows that a process is alive. Like a Lease, it has
          no status.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: HeartbeatSpec records the last beat.
            properties:
              holder:
                description: Holder identifies the process.
                type: string
              renewTime:
                description: RenewTime is the time of its last beat.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
