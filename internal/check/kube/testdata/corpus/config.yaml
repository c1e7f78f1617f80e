object:
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: web}
  immutable: true
  data: {web.conf: text}
  binaryData: {logo: AAEC}
accepted:
  - {data: {empty: null, .hidden: "", UPPER_case-1: x}}
  - {metadata.finalizers: [example.com/keep, orphan]}
refused:
  - {data.port: 8080}
  - {data.nested: {a: b}}
  - {data: {conf/web: text}}
  - {data.logo: text}
  - {binaryData.logo: "not base64"}
  - {spec: {}}
---
object:
  apiVersion: v1
  kind: Secret
  metadata: {name: web}
  type: Opaque
  data: {token: aHVudGVyMg==}
  stringData: {password: hunter2}
accepted:
  - {type: kubernetes.io/tls, stringData: {tls.crt: "", tls.key: null}}
  - {type: kubernetes.io/basic-auth}
  - {type: example.com/anything, data: {wrapped: "aHVu\ndGVyMg==\n"}}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
refused:
  - {data.token: hunter2}
  - {stringData.pin: 1234}
  - {stringData: {"a key": hunter2}}
  - {type: kubernetes.io/tls}
  - {type: kubernetes.io/ssh-auth}
  - {type: kubernetes.io/service-account-token}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}}
---
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
refused:
  - {metadata.name: shop.eu}
  - {metadata.labels: {pod-security.kubernetes.io/enforce: strict}}
---
object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, automountServiceAccountToken: false, imagePullSecrets: [{name: registry}]}
refused:
  - {metadata.name: "web:reader"}
  - {automountServiceAccountToken: "false"}
  - {imagePullSecrets: [registry]}
---
object:
  apiVersion: v1
  kind: ResourceQuota
  metadata: {name: team}
  spec: {hard: {requests.cpu: 4, pods: "10"}, scopes: [NotTerminating], scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}
accepted:
  - {spec: {hard: {count/deployments.apps: 5, services.nodeports: 0, requests.hugepages-2Mi: 2Mi}}}
refused:
  - {spec.hard.deployments: 5}
  - {spec.hard.pods: -1}
  - {spec.scopes: [Everything]}
  - {spec.scopes: [BestEffort]}
---
object:
  apiVersion: v1
  kind: LimitRange
  metadata: {name: team}
  spec:
    limits:
      - {type: Container, min: {cpu: 10m}, defaultRequest: {cpu: 100m}, default: {cpu: 500m}, max: {cpu: 2}}
      - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
accepted:
  - {spec: {}}
refused:
  - {spec.limits.0.default.cpu: 4}
  - {spec.limits.0.type: Pod}
  - {spec.limits.0.type: Deployment}
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, storageClassName: fast, resources: {requests: {storage: 1Gi}}, selector: {matchLabels: {a: b}}}
accepted:
  - {spec.storageClassName: "", spec.resources.requests.storage: 1073741824}
refused:
  - {spec.accessModes: $delete}
  - {spec.accessModes: [RWO]}
  - {spec.accessModes: [ReadWriteOncePod, ReadOnlyMany]}
  - {spec.resources: {}}
  - {spec.resources.requests.storage: 0}
  - {spec.storageClassName: "-"}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    persistentVolumeReclaimPolicy: Retain
    local: {path: /mnt/disk}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a]}]}]}}
accepted:
  - {spec.local: $delete, spec.csi: {driver: disk.example.com, volumeHandle: one}}
refused:
  - {spec.local: $delete}
  - {spec.nodeAffinity: $delete}
  - {spec.capacity: $delete}
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/Disk, reclaimPolicy: Delete, volumeBindingMode: Immediate, parameters: {type: ssd}}
refused:
  - {provisioner: $delete}
  - {reclaimPolicy: Recycle}
  - {volumeBindingMode: Lazy}
  - {parameters.iops: 3000}
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {attachRequired: false, fsGroupPolicy: File, tokenRequests: [{audience: disk}]}}
refused:
  - {spec.attachRequired: "no"}
  - {spec.fsGroupPolicy: Always}
  - {metadata.name: Disk.example.com}
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000, preemptionPolicy: Never}
accepted:
  - {value: $delete}
  - {value: -10}
refused:
  - {value: 2000000000}
  - {metadata.name: system-high}
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runsc, scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}}
refused:
  - {handler: Run_SC}
---
object: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}, spec: {leaseDurationSeconds: 15, renewTime: "2025-01-02T03:04:05.000000Z"}}
refused:
  - {spec.leaseDurationSeconds: 0}
  - {spec.renewTime: yesterday}
---
object:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata: {name: robots}
  spec:
    priorityLevelConfiguration: {name: workload-low}
    distinguisherMethod: {type: ByUser}
    rules: [{subjects: [{kind: Group, group: {name: robots}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/healthz]}]}]
refused:
  - {spec.priorityLevelConfiguration: {}}
  - {spec.matchingPrecedence: 20000}
---
object:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata: {name: rules}
  spec:
    priorityLevelConfiguration: {name: low}
    distinguisherMethod: {type: ByUser}
    rules:
      - subjects: [{kind: ServiceAccount, serviceAccount: {name: "*", namespace: shop}}]
        resourceRules: [{verbs: [get], apiGroups: ["*"], resources: [pods], namespaces: [shop]}]
        nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/, /healthz/*]}]
refused:
  - {spec.matchingPrecedence: 1}
  - {spec.rules.0.subjects.0.kind: User}
  - {spec.rules.0.resourceRules.0.namespaces: []}
  - {spec.rules.0.nonResourceRules.0.nonResourceURLs: [/health*]}
---
object:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  metadata: {name: low}
  spec: {type: Limited, limited: {lendablePercent: 10, limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4}}}}
refused:
  - {spec.type: Exempt}
  - {spec.limited.limitResponse.type: Reject}
  - {spec.limited.limitResponse.queuing.handSize: 17}
---
object:
  apiVersion: v1
  kind: ResourceQuota
  metadata: {name: scoped}
  spec:
    hard: {pods: 2, requests.cpu: 500m, requests.example.com/gpu: 500m, count/jobs.batch: 1}
    scopes: [NotTerminating]
    scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
accepted:
  - {spec.scopeSelector.matchExpressions: [{scopeName: Terminating, operator: Exists}]}
refused:
  - {spec.hard.pods: 1.5}
  - {spec.hard: {count/jobs.batch: 1.5}}
  - {spec.hard.services: 1}
  - {spec.hard: {limits.hugepages-2Mi: 2Mi}}
  - {spec.scopes: [Terminating, NotTerminating]}
  - {spec.scopeSelector.matchExpressions.0.operator: Exists}
  - {spec.scopeSelector.matchExpressions.0.scopeName: Terminating}
---
object:
  apiVersion: v1
  kind: LimitRange
  metadata: {name: ratios}
  spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 400m}, maxLimitRequestRatio: {cpu: 4}}, {type: PersistentVolumeClaim, min: {storage: 1Gi}}]}
accepted:
  - {spec.limits.0: {type: Container, min: {example.com/gpu: 1}, max: {example.com/gpu: 2}}}
refused:
  - {spec.limits.0.maxLimitRequestRatio.cpu: 5}
  - {spec.limits.0.maxLimitRequestRatio.cpu: 500m}
  - {spec.limits.0.max.storage: 1Gi}
  - {spec.limits.1.min.disk: 1Gi}
  - {spec.limits.0: {type: Container, defaultRequest: {example.com/gpu: 1}, max: {example.com/gpu: 2}}}
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: clone}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 1Gi}}
    volumeAttributesClassName: fast
    dataSource: {apiGroup: example.com, kind: Backup, name: a}
    dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}
accepted:
  - {spec.dataSource: {}, spec.dataSourceRef: $delete}
  - {spec.dataSourceRef.namespace: other, spec.dataSourceRef.name: b}
refused:
  - {spec.dataSource.name: b}
  - {spec.dataSource: $delete, spec.dataSourceRef.apiGroup: $delete}
  - {spec.dataSource: {kind: PersistentVolumeClaim}, spec.dataSourceRef: $delete}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: csi}
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    csi: {driver: disk.example.com, volumeHandle: a, nodePublishSecretRef: {name: a, namespace: a}}
refused:
  - {spec.csi.nodePublishSecretRef.namespace: $delete}
  - {spec.csi: $delete, spec.hostPath: {path: /}, spec.persistentVolumeReclaimPolicy: Recycle}
  - {spec.csi: $delete, spec.hostPath: {path: /a}, spec.volumeAttributesClassName: fast}
  - {spec.csi: $delete, spec.nfs: {server: a, path: a}}
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zoned}, provisioner: a, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]}
refused:
  - {allowedTopologies.0.matchLabelExpressions.0.values: [a, a]}
  - {parameters: {"": a}}
---
object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: fast}, driverName: disk.example.com, parameters: {iops: "500"}}
refused:
  - {parameters: {}}
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: a}, storageClassName: fast, capacity: 1Gi}
refused:
  - {capacity: -1}
---
object: {apiVersion: v1, kind: Node, metadata: {name: one}, spec: {taints: [{key: a, value: b, effect: NoSchedule}]}}
refused:
  - {spec.taints.0.value: a b}
---
object: {apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {pod-security.kubernetes.io/warn-version: v1.29}}, spec: {finalizers: [kubernetes]}}
refused:
  - {metadata.labels: {pod-security.kubernetes.io/warn-version: "1.29"}}
  - {spec.finalizers: [cleanup]}
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, handler: a, overhead: {podFixed: {cpu: 100m}}}
refused:
  - {overhead.podFixed.cpu: -1}
  - {scheduling: {tolerations: [{operator: Exists}, {operator: Exists}]}}
---
object:
  apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: gpu}
  spec:
    devices:
      requests: [{name: a, exactly: {deviceClassName: gpu, count: 2}}, {name: b, firstAvailable: [{name: big, deviceClassName: gpu}]}]
      constraints: [{requests: [a, b/big], matchAttribute: example.com/numa}]
refused:
  - {spec.devices.requests.0.exactly.allocationMode: All}
  - {spec.devices.constraints.0.requests: [c]}
---
object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {}}}
refused:
  - {spec.metadata: {name: gpu}}
  - {spec.spec.devices: {requests: [{name: a}]}}
---
object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: "true"}}], config: [{opaque: {driver: example.com, parameters: {}}}]}}
refused:
  - {spec.selectors.0.cel.expression: "device.("}
