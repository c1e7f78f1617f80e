object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  spec: {accessModes: [ReadWriteOnce], storageClassName: standard, resources: {requests: {storage: 2Gi}}}
update:
  - {spec.resources.requests.storage: 3Gi}
  - {spec.resources.requests.storage: 2048Mi, spec.volumeMode: Filesystem}
  - {spec.volumeName: disk}
  - {spec.volumeAttributesClassName: gold}
  - {metadata.labels: {a: b}}
  - {$both: {spec.storageClassName: $delete}, spec.storageClassName: standard}
  - {$both: {spec.dataSource: {kind: PersistentVolumeClaim, name: old}}, spec.dataSource: $delete}
  - {$both: {spec.storageClassName: $delete, metadata.annotations: {volume.beta.kubernetes.io/storage-class: standard}}, metadata.annotations: $delete, spec.storageClassName: standard}
  - {$sync: ServerSideApply=true, spec.resources.requests.storage: 3Gi}
replace:
  - {$sync: "Force=true,Replace=true", spec.storageClassName: fast}
refused:
  - {spec.resources.requests.storage: 1Gi}
  - {spec.resources.requests.storage: 2G}
  - {spec.storageClassName: fast}
  - {spec.storageClassName: $delete}
  - {$both: {spec.storageClassName: ""}, spec.storageClassName: standard}
  - {spec.accessModes: [ReadWriteMany]}
  - {spec.volumeMode: Block}
  - {spec.selector: {matchLabels: {a: b}}}
  - {spec.dataSource: {kind: PersistentVolumeClaim, name: old}}
  - {$both: {spec.volumeName: disk}, spec.volumeName: other}
  - {$both: {spec.volumeName: disk}, spec.volumeName: $delete}
  - {metadata.annotations: {volume.beta.kubernetes.io/storage-class: fast}}
  - {$sync: ServerSideApply=true, spec.storageClassName: fast}
missed:
  # The class may allow expansion for all that the manifest says.
  - {$both: {spec.storageClassName: fixed}, spec.resources.requests.storage: 3Gi}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Gi}
    csi: {driver: disk.example.com, volumeHandle: one, volumeAttributes: {tier: fast}}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]}]}]}}
update:
  - {spec.capacity.storage: 2Gi, spec.accessModes: [ReadWriteMany], spec.storageClassName: fast}
  - {spec.persistentVolumeReclaimPolicy: Delete, spec.mountOptions: [ro], spec.volumeMode: Filesystem}
  - {spec.csi.controllerExpandSecretRef: {name: key, namespace: default}}
  - {spec.nodeAffinity.required.nodeSelectorTerms.0.matchExpressions.0.key: topology.kubernetes.io/zone}
  - {$both: {spec.nodeAffinity: $delete}, spec.nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
  - {$both: {spec.csi: $delete, spec.hostPath: {path: /data}}, spec.hostPath.type: ""}
refused:
  - {spec.csi.volumeHandle: two}
  - {spec.csi.volumeAttributes.tier: slow}
  - {spec.csi: $delete, spec.nfs: {server: nas, path: /data}}
  - {spec.volumeMode: Block}
  - {spec.nodeAffinity: $delete}
  - {spec.nodeAffinity.required.nodeSelectorTerms.0.matchExpressions.0.values: [b]}
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk.example.com, parameters: {type: ssd}}
update:
  - {allowVolumeExpansion: true, mountOptions: [ro]}
  - {reclaimPolicy: Delete, volumeBindingMode: Immediate}
  - {$both: {parameters: $delete}, parameters: null}
replace:
  - {$sync: Force=true, parameters.type: hdd}
refused:
  - {provisioner: other.example.com}
  - {parameters.type: hdd}
  - {$both: {parameters: $delete}, parameters: {}}
  - {parameters.encrypted: "true"}
  - {reclaimPolicy: Retain}
  - {$both: {volumeBindingMode: WaitForFirstConsumer}, volumeBindingMode: $delete}
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {podInfoOnMount: false}}
update:
  - {spec.podInfoOnMount: true, spec.fsGroupPolicy: File, spec.storageCapacity: true}
  - {spec.attachRequired: true, spec.volumeLifecycleModes: [Persistent]}
refused:
  - {spec.attachRequired: false}
  - {spec.volumeLifecycleModes: [Persistent, Ephemeral]}
---
object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: disk.example.com, parameters: {iops: "100"}}
refused:
  - {parameters.iops: "200"}
  - {driverName: other.example.com}
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: standard, capacity: 1Gi}
update:
  - {capacity: 2Gi}
refused:
  - {storageClassName: fast}
  - {nodeTopology: {matchLabels: {zone: a}}}
---
object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: disk.example.com, nodeName: one, source: {persistentVolumeName: disk}}}
refused:
  - {spec.nodeName: two}
