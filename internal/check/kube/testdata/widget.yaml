apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1alpha1
      served: false
      storage: false
      schema: {openAPIV3Schema: {type: object}}
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          description: A thing with a size.
          required: [spec]
          x-kubernetes-validations: [{rule: "self.metadata.name != 'forbidden'", message: the name is reserved}]
          properties:
            status: {type: object, required: [ready], properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [size, mode]
              x-kubernetes-validations: [{rule: self.min <= self.size, message: min must not exceed size}]
              properties:
                description: {type: string, maxLength: 20}
                size: {type: integer, minimum: 1, maximum: 10}
                min: {type: integer, default: 2}
                mode: {type: string, enum: [fast, safe], default: safe}
                id: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: id is immutable}]}
                code: {type: string, pattern: "^[a-z]+$"}
                since: {type: string, format: date-time}
                note: {type: string, nullable: true}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                limits: {type: object, additionalProperties: {type: integer}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: number}}}
