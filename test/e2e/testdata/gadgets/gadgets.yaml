apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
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
            properties:
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
              hosts: {type: array, items: {type: string}}
              timeout: {type: string}
              tags: {type: object, additionalProperties: {type: string}}
              frozen:
                type: object
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: is immutable}
                properties:
                  interval: {type: string}
                  newer: {type: string}
          status:
            type: object
            required: [ready, usage]
            properties:
              phase: {type: string}
              ready: {type: integer}
              usage:
                type: object
                required: [bytes, full]
                properties:
                  bytes: {type: integer}
                  full: {type: boolean}
