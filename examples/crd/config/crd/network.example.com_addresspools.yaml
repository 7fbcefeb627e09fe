---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: addresspools.network.example.com
spec:
  group: network.example.com
  names:
    kind: AddressPool
    listKind: AddressPoolList
    plural: addresspools
    singular: addresspool
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: AddressPool hands out the addresses of one network.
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
            description: AddressPoolSpec says which addresses there are.
            properties:
              cidr:
                description: CIDR is the network, such as 192.0.2.0/24.
                type: string
            required:
            - cidr
            type: object
          status:
            description: AddressPoolStatus says which addresses are taken.
            properties:
              allocations:
                additionalProperties:
                  type: string
                description: Allocations maps each owner to its address.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
