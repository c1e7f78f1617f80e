object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: things.g$HIGH-$LOW.example.com}
  spec:
    group: g$HIGH-$LOW.example.com
    scope: Namespaced
    names: {kind: Thing, plural: things}
    versions:
      - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}
      - {name: v2, served: true, storage: false, schema: *any}
update:
  - {spec.names.shortNames: [th], spec.names.singular: item}
  - {spec.versions.0.storage: false, spec.versions.1.storage: true, spec.versions.0.served: false}
  - {spec.versions: [{name: v1, served: true, storage: true, schema: *any}]}
  - {spec.versions.0.schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: {type: string}}}}}
refused:
  - {spec.scope: Cluster}
  - {spec.names.kind: Item}
  - {spec.versions: [{name: v2, served: true, storage: true, schema: *any}]}
  - {spec.versions.0.name: v3}
  - {$sync: ServerSideApply=true, spec.scope: Cluster}
  - {spec.versions.0.schema: {openAPIV3Schema: {type: object, description: $TEXT_OF_260_KIB}}}
---
object:
  apiVersion: example.com/v1
  kind: Database
  spec:
    engine: postgres
    size: 10Gi
    version: 16
    users: [{name: app, id: 1}, {name: report, id: 2}]
    zones: [a]
    backup: {bucket: one}
update:
  - {spec.size: 20Gi, spec.version: 17}
  - {spec.size: 10240Mi}
  - {spec.tier: standard}
  - {spec.users: [{name: report, id: 2}, {name: new, id: 1}]}
  - {spec.zones: [a, b]}
  - {spec.owner: team}
  # A rule on a field runs only if both versions have the field.
  - {spec.engine: $delete}
  - {$both: {spec.engine: $delete}, spec.engine: mysql}
  - {spec.backup: $delete}
  - {$both: {spec.mode: legacy}, spec.mode: modern}
  - {$sync: ServerSideApply=true, spec.version: 18}
replace:
  - {$sync: Force=true, spec.engine: mysql}
refused:
  - {spec.engine: mysql}
  - {spec.size: 5Gi}
  - {spec.version: 15}
  - {spec.tier: premium}
  - {$both: {spec.tier: premium}, spec.tier: $delete}
  - {spec.users.1.id: 3}
  - {spec.zones: [b]}
  - {spec.backup.bucket: two}
  - {$both: {spec.owner: team}, spec.owner: $delete}
  - {$both: {spec.mode: modern}, spec.mode: legacy}
  - {$sync: ServerSideApply=true, spec.engine: mysql}
  - {$sync: Replace=true, spec.version: 15}
