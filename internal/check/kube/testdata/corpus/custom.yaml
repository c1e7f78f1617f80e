object:
  apiVersion: example.com/v1
  kind: Widget
  metadata: {name: one, labels: {a: b}}
  spec:
    description: small
    size: 3
    id: first
    code: abc
    since: "2025-01-02T03:04:05Z"
    note: text
    port: 80
    tags: [a, b]
    limits: {a: 1}
    extra: {any: {thing: [1]}}
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner}, data: {a: b}}
    parts: [{name: a, weight: 0.5}, {name: b, weight: 2}]
accepted:
  - {spec: {size: 2}}
  - {spec.mode: null, spec.code: null, spec.note: null}
  - {spec.port: http}
  - {status: {}}
  - {metadata: {generateName: one-}}
  - {metadata.finalizers: [cleanup]}
  - {apiVersion: example.com/v1beta1, anything: goes}
refused:
  - {metadata.name: One}
  - {metadata.name: forbidden}
  - {metadata.label: {a: b}}
  - {metadata.labels.a: 1}
  - {spec: $delete}
  - {spec.size: 1}
  - {spec.size: 11}
  - {spec.size: "3"}
  - {spec.sise: 3}
  - {spec.mode: slow}
  - {spec.code: ABC}
  - {spec.description: longer than twenty characters}
  - {spec.since: yesterday}
  - {spec.port: true}
  - {spec.tags: [a, a]}
  - {spec.limits.a: one}
  - {spec.parts.1.name: a}
  - {spec.parts.0.wieght: 1}
  - {spec.template.kind: $delete}
  - {spec.template.metadata.nmae: inner}
  - {status: {raedy: true}}
---
object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    group: example.com
    scope: Cluster
    names: {kind: Gadget, plural: gadgets, shortNames: [gd]}
    versions:
      - name: v1
        served: true
        storage: true
        additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                x-kubernetes-validations: [{rule: self.size > 0}]
                properties: {size: {type: integer, default: 1}}
accepted:
  - {status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}, metadata.creationTimestamp: null}
  - {spec.preserveUnknownFields: false, spec.conversion: {strategy: None}}
  - {spec.group: example.k8s.io, metadata: {name: gadgets.example.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, experimental"}}}
refused:
  - {apiVersion: apiextensions.k8s.io/v1beta1}
  - {metadata.name: gadget.example.com}
  - {spec.group: example.k8s.io, metadata.name: gadgets.example.k8s.io}
  - {spec.scope: Global}
  - {spec.version: v1}
  - {spec.preserveUnknownFields: true}
  - {spec.versions.0.storage: false}
  - {spec.versions.0.schema: $delete}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec.type: $delete}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec.properties.size.default: one}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec.properties.size.const: 1}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec.x-kubernetes-validations.0.rule: self.weight > 0}
