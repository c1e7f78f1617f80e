object: {apiVersion: v1, kind: ConfigMap, immutable: true, data: {mode: fast}, binaryData: {logo: AAEC}}
update:
  - {metadata.labels: {a: b}}
  - {$both: {immutable: false}, data.mode: safe}
  - {$both: {immutable: $delete}, immutable: true, data.mode: safe}
  - {$both: {immutable: $delete}, data.mode: $TEXT_OF_250_KIB}
  - {$sync: ServerSideApply=true, $both: {immutable: $delete}, data.mode: $TEXT_OF_260_KIB}
  - {$sync: Replace=true, $both: {immutable: $delete}, data.mode: $TEXT_OF_260_KIB}
replace:
  - {$sync: Force=true, data.mode: safe}
refused:
  - {data.mode: safe}
  - {data.other: added}
  - {binaryData: $delete}
  - {immutable: false}
  - {immutable: $delete}
  - {$sync: ServerSideApply=true, data.mode: safe}
  - {$sync: Replace=true, data.mode: safe}
  - {$both: {immutable: $delete}, data.mode: $TEXT_OF_260_KIB}
  - {$both: {immutable: $delete}, metadata.annotations: {note: $TEXT_OF_130_KIB}}
---
object: {apiVersion: v1, kind: Secret, stringData: {password: hunter2, username: admin}}
update:
  - {stringData.password: hunter22}
  - {type: Opaque}
  - {$both: {immutable: true}, stringData.password: $delete, data: {password: aHVudGVyMg==}}
  # A key that leaves stringData stays in data.
  - {$both: {immutable: true}, stringData.username: $delete}
refused:
  - {type: kubernetes.io/basic-auth}
  - {$both: {type: kubernetes.io/basic-auth}, type: $delete}
  - {$both: {immutable: true}, stringData.password: hunter22}
  - {$both: {immutable: true}, immutable: false}
  - {$sync: Replace=true, $both: {immutable: true}, stringData.username: $delete}
---
object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {services: "10"}}}
update:
  - {spec.hard.services: "20"}
  - {$both: {spec.hard: {pods: "1000"}, spec.scopes: [Terminating, BestEffort]}, spec.scopes: [BestEffort, Terminating]}
refused:
  - {spec.hard: {pods: "1000"}, spec.scopes: [BestEffort]}
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 100}
update:
  - {description: Batch work, preemptionPolicy: PreemptLowerPriority}
refused:
  - {value: 200}
  - {preemptionPolicy: Never}
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc}
update:
  - {overhead: {podFixed: {cpu: 100m}}}
refused:
  - {handler: runsc}
---
object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
update:
  - {spec.minAvailable: $delete, spec.maxUnavailable: 1, spec.selector.matchLabels.app: shop}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: pair-$HIGH-$LOW, namespace: default}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, name: web}]
update:
  - {subjects.0.name: shop}
  - {$sync: Replace=true, roleRef.apiGroup: $delete}
replace:
  - {roleRef.name: writer}
refused:
  - {$sync: ServerSideApply=true, roleRef.name: writer}
  - {$sync: Replace=true, roleRef.kind: ClusterRole}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
replace:
  - {roleRef.name: edit}
refused:
  - {$sync: ServerSideApply=true, roleRef.name: edit}
---
object:
  apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}}
update:
  - {spec.spec.devices.requests.0.exactly.count: 1, spec.spec.devices.requests.0.exactly.allocationMode: ExactCount}
refused:
  - {spec.spec.devices.requests.0.exactly.count: 2}
---
object:
  apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}
refused:
  - {spec.devices.requests.0.exactly.deviceClassName: other.example.com}
