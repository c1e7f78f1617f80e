apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: "self.spec.version == oldSelf.spec.version || !has(oldSelf.status) || oldSelf.status.ready"}]
          properties:
            status: {type: object, properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [version]
              x-kubernetes-validations: [{rule: "!has(oldSelf.owner) || has(self.owner)", message: owner can't be removed, fieldPath: .owner}]
              properties:
                engine: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: self == oldSelf, messageExpression: "'was hunter2 ' + oldSelf"}]}
                tier: {type: string, maxLength: 20, default: standard, x-kubernetes-validations: [{rule: self == oldSelf, message: tier is immutable}]}
                size: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "!quantity(self).isLessThan(quantity(oldSelf))", message: size can only grow}]}
                version: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: no downgrades}]}
                mode: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "self != 'legacy' || oldSelf.orValue('legacy') == 'legacy'", optionalOldSelf: true}]}
                owner: {type: string}
                backup: {type: object, properties: {bucket: {type: string}}, x-kubernetes-validations: [{rule: self == oldSelf}]}
                zones: {type: array, maxItems: 9, items: {type: string, maxLength: 9}, x-kubernetes-validations: [{rule: "oldSelf.all(zone, zone in self)"}]}
                users:
                  type: array
                  maxItems: 9
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, id: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}
