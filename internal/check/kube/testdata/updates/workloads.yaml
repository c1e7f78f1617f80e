object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web, tier: front}}
      spec:
        serviceAccountName: web
        containers:
          - name: web
            image: nginx:1.27
            ports: [{containerPort: 80}]
            env: [{name: MODE, value: fast}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
            resources: {limits: {cpu: "1", memory: 1Gi}}
            readinessProbe: {httpGet: {port: 80}}
        volumes: [{name: config, configMap: {name: web}}]
update:
  - {spec.replicas: 3}
  - {metadata.labels: {chart: web-2}}
  - {spec.minReadySeconds: 5, spec.revisionHistoryLimit: 2}
  - {spec.strategy: {type: Recreate}}
  - {$both: {spec.strategy: {type: Recreate}}, spec.strategy: $delete}
  - {$sync: ServerSideApply=true, $both: {spec.strategy: {rollingUpdate: {maxSurge: 1}}}, spec.strategy: {type: Recreate}}
  - {$sync: Replace=true, spec.strategy: {type: Recreate}}
  - {$sync: Force=true, spec.replicas: 2}
  - {spec.selector.matchExpressions: []}
  - {spec.template.spec.containers.0.resources.limits: {cpu: 1000m, memory: 1024Mi}}
  - {spec.template.spec.containers.0.imagePullPolicy: IfNotPresent, spec.template.spec.dnsPolicy: ClusterFirst}
  - {spec.template.spec.containers.0.readinessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}}
  - {spec.template.spec.containers.0.ports.0.protocol: TCP, spec.template.spec.volumes.0.configMap.defaultMode: 420}
  - {spec.template.spec.securityContext: {}, spec.template.spec.tolerations: [], spec.template.metadata.annotations: null}
  # The deprecated serviceAccount field stays in the live object, and brings the name back.
  - {spec.template.spec.serviceAccountName: $delete}
restart:
  - {spec.template.spec.containers.0.image: "nginx:1.28"}
  - {spec.template.metadata.annotations: {checksum: abc}}
  - {spec.template.metadata.labels.tier: back}
  - {spec.template.spec.containers.0.env.0: {name: MODE, valueFrom: {configMapKeyRef: {name: web, key: mode}}}}
  - {spec.template.spec.containers.0.readinessProbe: {tcpSocket: {port: 80}}}
  - {spec.template.spec.volumes.0: {name: config, secret: {secretName: web}}}
  - {spec.template.spec.containers.0.securityContext: {}}
  - {$sync: Replace=true, spec.template.spec.serviceAccountName: $delete}
  - {$sync: ServerSideApply=true, spec.template.spec.containers.0.image: nginx}
deferred:
  - {spec.paused: true, spec.template.spec.containers.0.image: "nginx:1.28"}
  - {$both: {spec.replicas: 0}, spec.template.spec.containers.0.image: "nginx:1.28"}
replace:
  - {$sync: Force=true, spec.selector.matchLabels.tier: front}
  - {$sync: "Force=true,Replace=true", spec.replicas: 2}
refused:
  - {spec.selector.matchLabels.tier: front}
  - {spec.selector.matchLabels.app: shop, spec.template.metadata.labels.app: shop}
  - {$both: {spec.selector.matchLabels.tier: front}, spec.selector.matchLabels.tier: $delete}
  - {spec.selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
  - {$sync: ServerSideApply=true, spec.selector.matchLabels.tier: front}
  - {$sync: Replace=true, spec.selector.matchLabels.tier: front}
  - {$sync: ServerSideApply=true, spec.strategy: {type: Recreate}}
  - {$sync: ServerSideApply=true, $both: {spec.strategy: {type: RollingUpdate}}, spec.strategy.type: Recreate}
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    serviceName: db
    replicas: 3
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db, tier: back}}
      spec: {containers: [{name: db, image: "postgres:16"}]}
    volumeClaimTemplates:
      - metadata: {name: data, labels: {chart: db-1}}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
update:
  - {spec.replicas: 1, spec.minReadySeconds: 3, spec.ordinals: {start: 1}}
  - {spec.revisionHistoryLimit: 3}
  - {spec.persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}
  - {spec.podManagementPolicy: OrderedReady}
  - {$both: {spec.podManagementPolicy: OrderedReady}, spec.podManagementPolicy: $delete}
  - {spec.volumeClaimTemplates.0.spec.resources.requests.storage: 1024Mi}
  - {spec.volumeClaimTemplates.0.spec.volumeMode: Filesystem}
  - {spec.volumeClaimTemplates.0.apiVersion: v1, spec.volumeClaimTemplates.0.kind: PersistentVolumeClaim}
  - {spec.volumeClaimTemplates.0.metadata.annotations: {}, spec.volumeClaimTemplates.0.metadata.creationTimestamp: null, spec.volumeClaimTemplates.0.status: {}}
  - {spec.volumeClaimTemplates.0.spec.storageClassName: null}
  - {$both: {spec.volumeClaimTemplates: $delete}, spec.volumeClaimTemplates: []}
  - {spec.updateStrategy: {type: OnDelete, rollingUpdate: null}}
  - {$both: {spec.updateStrategy: {type: RollingUpdate}}, spec.updateStrategy.type: OnDelete}
  - {$sync: Replace=true, spec.updateStrategy: {type: OnDelete}}
restart:
  - {spec.template.spec.containers.0.image: "postgres:17"}
  - {spec.updateStrategy: {rollingUpdate: {partition: 2}}, spec.template.spec.containers.0.image: "postgres:17"}
deferred:
  - {$both: {spec.updateStrategy: {type: OnDelete}}, spec.template.spec.containers.0.image: "postgres:17"}
  - {spec.updateStrategy: {rollingUpdate: {partition: 3}}, spec.template.spec.containers.0.image: "postgres:17"}
replace:
  - {$sync: Force=true, spec.serviceName: other}
  - {$sync: "Force=true,Replace=true", spec.volumeClaimTemplates.0.spec.resources.requests.storage: 2Gi}
refused:
  - {spec.serviceName: other}
  - {spec.serviceName: $delete}
  - {spec.podManagementPolicy: Parallel}
  - {$both: {spec.podManagementPolicy: Parallel}, spec.podManagementPolicy: $delete}
  - {spec.selector.matchLabels.tier: back}
  - {spec.volumeClaimTemplates: $delete}
  - {spec.volumeClaimTemplates.0.metadata.name: files}
  - {spec.volumeClaimTemplates.0.metadata.labels.chart: db-2}
  - {spec.volumeClaimTemplates.0.spec.resources.requests.storage: 2Gi}
  - {spec.volumeClaimTemplates.0.spec.resources.requests.storage: 1G}
  - {spec.volumeClaimTemplates.0.spec.storageClassName: fast}
  - {spec.volumeClaimTemplates.0.spec.storageClassName: ""}
  - {spec.volumeClaimTemplates.0.spec.accessModes: [ReadWriteMany]}
  - {spec.updateStrategy: {type: OnDelete}}
  - {$sync: ServerSideApply=true, spec.updateStrategy: {type: OnDelete}}
  - {$sync: ServerSideApply=true, spec.volumeClaimTemplates.0.metadata.labels: $delete}
  - {$sync: Replace=true, spec.volumeClaimTemplates.0.spec.volumeMode: Block}
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: {matchLabels: {app: agent}}
    template: {metadata: {labels: {app: agent, tier: node}}, spec: {containers: [{name: agent, image: agent}]}}
update:
  - {spec.updateStrategy: {type: OnDelete}}
  - {spec.updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
  - {spec.template.spec.containers.0.imagePullPolicy: Always}
restart:
  - {spec.template.spec.hostNetwork: true}
deferred:
  - {spec.updateStrategy: {type: OnDelete}, spec.template.spec.containers.0.image: "agent:2"}
refused:
  - {spec.selector.matchLabels.tier: node}
---
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  spec:
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: web, image: nginx}]}}
deferred:
  - {spec.template.spec.containers.0.image: "nginx:2"}
refused:
  - {spec.selector.matchLabels.tier: front}
---
object:
  apiVersion: v1
  kind: ReplicationController
  spec:
    selector: {app: web}
    template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: web, image: nginx}]}}
update:
  - {spec.selector.tier: front}
---
object:
  apiVersion: batch/v1
  kind: Job
  spec:
    template:
      spec:
        restartPolicy: Never
        containers: [{name: migrate, image: "migrate:1", env: [{name: MODE, value: fast}], resources: {requests: {cpu: 500m}}}]
update:
  - {metadata.labels: {chart: db-2}}
  - {spec.backoffLimit: 1, spec.activeDeadlineSeconds: 60, spec.ttlSecondsAfterFinished: 60}
  - {spec.suspend: true}
  # The defaulted completions stays.
  - {spec.parallelism: 2}
  - {spec.completions: 1, spec.completionMode: NonIndexed}
  - {spec.template.spec.containers.0.resources.requests.cpu: "0.5"}
  - {spec.template.spec.containers.0.imagePullPolicy: IfNotPresent, spec.template.spec.terminationGracePeriodSeconds: 30}
  - {spec.template.spec.nodeSelector: {}, spec.template.spec.imagePullSecrets: null}
  - {$both: {spec.completionMode: Indexed, spec.completions: 2, spec.parallelism: 2}, spec.completions: 4, spec.parallelism: 4}
  - {$sync: ServerSideApply=true, spec.backoffLimit: 1}
  - {$sync: Replace=true, $both: {spec.manualSelector: true, spec.selector: {matchLabels: {a: b}}, spec.template.metadata: {labels: {a: b}}}, spec.backoffLimit: 1}
deferred:
  - {$both: {spec.suspend: true}, spec.template.spec.nodeSelector: {disk: ssd}, spec.template.spec.tolerations: [{operator: Exists}]}
  - {$both: {spec.suspend: true}, spec.suspend: false, spec.template.metadata: {labels: {queue: a}}}
replace:
  - {$sync: "Force=true,Replace=true", spec.template.spec.containers.0.image: "migrate:2"}
  - {$sync: Force=true, spec.template.spec.containers.0.image: "migrate:2"}
refused:
  - {spec.template.spec.containers.0.image: "migrate:2"}
  - {spec.template.spec.containers.0.env.0.value: safe}
  - {spec.template.spec.containers.0.env: $delete}
  - {spec.template.spec.containers.0.imagePullPolicy: Always}
  - {spec.template.spec.containers.0.resources.requests.cpu: "1"}
  - {spec.template.spec.restartPolicy: OnFailure}
  - {spec.template.spec.nodeSelector: {disk: ssd}}
  - {spec.template.spec.affinity: {}}
  - {spec.template.metadata: {labels: {chart: db-2}}}
  - {spec.template.metadata: {annotations: {checksum: abc}}}
  - {spec.completions: 2}
  - {spec.completionMode: Indexed}
  - {spec.podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
  - {spec.managedBy: example.com/queue}
  - {$both: {spec.completionMode: Indexed, spec.completions: 2, spec.parallelism: 2}, spec.completions: 4}
  - {$both: {spec.completionMode: Indexed, spec.completions: 2}, spec.backoffLimitPerIndex: 1}
  - {$both: {spec.completionMode: Indexed, spec.completions: 2}, spec.successPolicy: {rules: [{succeededCount: 1}]}}
  - {$both: {spec.suspend: true}, spec.template.spec.containers.0.image: "migrate:2"}
  - {$sync: ServerSideApply=true, spec.template.spec.containers.0.image: "migrate:2"}
  - {$sync: Replace=true, spec.backoffLimit: 1}
missed:
  # The Job may have been deleted by now.
  - {$both: {spec.ttlSecondsAfterFinished: 60}, spec.template.spec.containers.0.image: "migrate:2"}
---
object:
  apiVersion: batch/v1
  kind: CronJob
  spec:
    schedule: "0 3 * * *"
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: backup, image: "backup:1"}]}}}}
update:
  - {spec.jobTemplate.spec.template.spec.containers.0.image: "backup:2", spec.jobTemplate.spec.completions: 2}
---
object:
  apiVersion: v1
  kind: Pod
  spec:
    automountServiceAccountToken: false
    containers: [{name: web, image: "nginx:1", resources: {limits: {cpu: "1"}}}]
update:
  - {spec.containers.0.image: nginx}
  - {metadata.labels: {a: b}, spec.activeDeadlineSeconds: 60}
  - {$both: {spec.activeDeadlineSeconds: 60}, spec.activeDeadlineSeconds: 30}
  - {spec.containers.0.resources.requests: {cpu: 1000m}, spec.enableServiceLinks: true}
  - {spec.serviceAccountName: default, spec.priority: 0}
  - {$both: {spec.schedulingGates: [{name: quota}]}, spec.schedulingGates: $delete, spec.nodeSelector: {disk: ssd}}
refused:
  - {spec.containers.0.command: [sleep]}
  - {spec.containers.0.resources.limits.cpu: "2"}
  - {spec.containers.0.name: other}
  - {spec.initContainers: [{name: init, image: busybox}]}
  - {spec.nodeSelector: {disk: ssd}}
  - {spec.restartPolicy: Never}
  - {spec.schedulingGates: [{name: quota}]}
  - {$both: {spec.activeDeadlineSeconds: 60}, spec.activeDeadlineSeconds: 90}
  - {$both: {spec.tolerations: [{key: a, operator: Exists}]}, spec.tolerations: $delete}
