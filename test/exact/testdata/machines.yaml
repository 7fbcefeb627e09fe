apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.exact.example.com
spec:
  group: exact.example.com
  scope: Namespaced
  names: {kind: Machine, plural: machines}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              mode: {type: string, default: auto}
              size: {type: integer, minimum: 0}
              older:
                type: object
                properties:
                  known: {type: string}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
