object:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    minReadySeconds: 5
    revisionHistoryLimit: 3
    progressDeadlineSeconds: 60
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
    selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [front]}]}
    template:
      metadata: {labels: {app: web, tier: front}, annotations: {checksum: abc}}
      spec: {restartPolicy: Always, containers: [{name: web, image: nginx}]}
accepted:
  - {spec.replicas: null, spec.strategy: {}, spec.template.metadata.creationTimestamp: null}
  - {spec.replicas: 0, metadata.name: web.v2}
  - {spec.strategy: {type: Recreate, rollingUpdate: null}}
  - {spec.strategy.rollingUpdate: {maxSurge: 200%}}
  - {spec.template.metadata.name: Any_Name}
  - {spec.template.spec.containers.0.image: "nginx "}
  - {status: {replicas: -1, conditions: [{type: Available}]}}
refused:
  - {apiVersion: extensions/v1beta1}
  - {apiVersion: v1}
  - {apiVersion: app/v1}
  - {kind: Deploymnet}
  - {spec: $delete}
  - {spec.replica: 2}
  - {spec.replicas: "2"}
  - {spec.replicas: 1.5}
  - {spec.replicas: -1}
  - {spec.replicas: 3000000000}
  - {spec.selector: $delete}
  - {spec.selector: {}}
  - {spec.selector: {app: web}}
  - {spec.selector.matchLabels.app: shop}
  - {spec.selector.matchExpressions.0.operator: Equals}
  - {spec.template.metadata: $delete}
  - {spec.strategy.type: Recreate}
  - {spec.strategy.type: BlueGreen}
  - {spec.strategy.rollingUpdate.maxSurge: 0%}
  - {spec.strategy.rollingUpdate.maxSurge: "1"}
  - {spec.strategy.rollingUpdate.maxUnavailable: 150%}
  - {spec.minReadySeconds: 60}
  - {spec.template.spec.restartPolicy: Never}
  - {spec.template.spec.activeDeadlineSeconds: 5}
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    serviceName: db
    podManagementPolicy: Parallel
    ordinals: {start: 1}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Delete}
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec: {containers: [{name: db, image: postgres, imagePullPolicy: Always, volumeMounts: [{name: data, mountPath: /data}]}]}
    volumeClaimTemplates:
      - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
accepted:
  - {spec.serviceName: $delete}
  - {spec.volumeClaimTemplates.0.apiVersion: v1, spec.volumeClaimTemplates.0.kind: PersistentVolumeClaim, spec.volumeClaimTemplates.0.status: {phase: Pending}}
  - {spec.template.spec.volumes: [{name: data, secret: {}}]}
  - {spec.template.spec.hostname: Not_A_Name}
refused:
  - {metadata.name: db.main}
  - {spec.serviceName: DB}
  - {spec.podManagementPolicy: Ordered}
  - {spec.updateStrategy.type: OnDelete}
  - {spec.strategy: {type: RollingUpdate}}
  - {spec.persistentVolumeClaimRetentionPolicy.whenScaled: Keep}
  - {spec.template.metadata.labels.app: other}
  - {spec.template.spec.containers.0.volumeMounts.0.name: other}
  - {spec.volumeClaimTemplates.0.spec.resources.requests.storage: lots}
  - {spec.volumeClaimTemplates.0.spec.accessModes: []}
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
    selector: {matchLabels: {app: agent}}
    template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}
accepted:
  - {spec.updateStrategy: {type: OnDelete, rollingUpdate: {maxUnavailable: 0}}}
  - {spec.updateStrategy.rollingUpdate: {maxUnavailable: 10%}}
refused:
  - {spec.replicas: 1}
  - {spec.updateStrategy.rollingUpdate: {maxSurge: 1}}
  - {spec.updateStrategy.rollingUpdate.maxSurge: 0}
  - {spec.updateStrategy.type: Recreate}
---
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
refused:
  - {spec.template: $delete}
  - {spec.replicas: -2}
---
object:
  apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    selector: {app: web}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}
accepted:
  - {spec.selector: $delete}
refused:
  - {spec.selector.app: shop}
  - {spec.template: $delete}
---
object:
  apiVersion: v1
  kind: PodTemplate
  metadata: {name: web}
  template: {spec: {containers: [{name: web, image: nginx}]}}
refused:
  - {template.spec.containers.0.image: ""}
---
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: migrate}
  spec:
    backoffLimit: 2
    completions: 2
    parallelism: 2
    completionMode: Indexed
    ttlSecondsAfterFinished: 60
    activeDeadlineSeconds: 600
    podFailurePolicy:
      rules:
        - {action: FailJob, onExitCodes: {containerName: migrate, operator: In, values: [42]}}
        - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}
accepted:
  - {metadata: {generateName: migrate-}}
  - {spec.completions: $delete, spec.parallelism: $delete}
  - {spec.selector: {}}
  - {spec.manualSelector: true, spec.selector: {matchLabels: {a: b}}, spec.template.metadata: {labels: {a: b}}}
refused:
  - {spec.template.spec.restartPolicy: $delete}
  - {spec.template.spec.restartPolicy: Always}
  - {spec.template.spec.restartPolicy: OnFailure}
  - {metadata.name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  - {spec.backoffLimit: -1}
  - {spec.completions: $delete}
  - {spec.selector: {matchLabels: {a: b}}, spec.template.metadata: {labels: {a: b}}}
  - {spec.podFailurePolicy.rules.0.action: Retry}
  - {spec.podFailurePolicy.rules.0.onExitCodes.values: [2, 1]}
---
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: backup}
  spec:
    schedule: "0 3 * * *"
    timeZone: Europe/Paris
    concurrencyPolicy: Forbid
    startingDeadlineSeconds: 60
    successfulJobsHistoryLimit: 1
    jobTemplate:
      metadata: {labels: {a: b}}
      spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: backup, image: backup}]}}}
accepted:
  - {spec.schedule: "@hourly"}
  - {spec.schedule: "*/5 1-4 ? JAN MON-FRI"}
  - {metadata.name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
refused:
  - {apiVersion: batch/v1beta1}
  - {metadata.name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  - {spec.schedule: "0 0 3 * * *"}
  - {spec.schedule: "61 * * * *"}
  - {spec.schedule: "CRON_TZ=UTC 0 3 * * *"}
  - {spec.timeZone: Europe/Atlantis}
  - {spec.concurrencyPolicy: Skip}
  - {spec.jobTemplate.spec.template.spec.restartPolicy: $delete}
---
object:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    minReplicas: 2
    maxReplicas: 5
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
      - {type: ContainerResource, containerResource: {name: cpu, container: web, target: {type: AverageValue, averageValue: 1}}}
      - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 1k}}}
      - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 10}}}
      - {type: External, external: {metric: {name: queue, selector: {matchExpressions: [{key: a, operator: Exists}]}}, target: {type: Value, value: 30}}}
    behavior: {scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Max, policies: [{type: Percent, value: 10, periodSeconds: 60}]}}
accepted:
  - {spec.metrics: null, spec.behavior: {scaleUp: {}}}
refused:
  - {apiVersion: autoscaling/v2beta2}
  - {spec.maxReplicas: 1}
  - {spec.maxReplicas: $delete}
  - {spec.minReplicas: 0, spec.metrics: []}
  - {spec.metrics.0.resource: {name: cpu, targetAverageUtilization: 80}}
  - {spec.metrics.0.resource.target.averageUtilization: $delete}
  - {spec.metrics.0.type: Pods}
  - {spec.behavior.scaleDown.policies.0.periodSeconds: 3600}
---
object:
  apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, targetCPUUtilizationPercentage: 80}
refused:
  - {spec.scaleTargetRef.name: $delete}
  - {spec.targetCPUUtilizationPercentage: 0}
---
object:
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}, unhealthyPodEvictionPolicy: AlwaysAllow}
accepted:
  - {spec: {}, metadata.name: "Web:1"}
  - {spec.maxUnavailable: null, status: {disruptionsAllowed: 0}}
refused:
  - {apiVersion: policy/v1beta1}
  - {spec.maxUnavailable: 1}
  - {spec.minAvailable: "1"}
  - {spec.minAvailable: 101%}
  - {spec.minAvailable: 0.5}
---
object:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: indexed}
  spec:
    completionMode: Indexed
    completions: 5
    backoffLimitPerIndex: 1
    maxFailedIndexes: 2
    podReplacementPolicy: Failed
    managedBy: example.com/queue
    successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 4}]}
    podFailurePolicy: {rules: [{action: FailIndex, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}
    template: {metadata: {labels: {job-name: indexed}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
accepted:
  - {spec.completions: 100001}
  - {spec.selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}
refused:
  - {metadata.name: a.b, spec.template.metadata: {}}
  - {spec.template.metadata.labels.job-name: other}
  - {spec.selector: {matchExpressions: [{key: a, operator: Exists}]}}
  - {spec.parallelism: 100001}
  - {spec.completions: 100001, spec.maxFailedIndexes: $delete}
  - {spec.maxFailedIndexes: 6}
  - {spec.backoffLimitPerIndex: $delete, spec.podFailurePolicy: $delete}
  - {spec.backoffLimitPerIndex: $delete, spec.maxFailedIndexes: $delete}
  - {spec.podReplacementPolicy: TerminatingOrFailed}
  - {spec.managedBy: queue}
  - {spec.successPolicy.rules.0.succeededCount: 5}
  - {spec.successPolicy.rules.0.succeededIndexes: "0-5"}
  - {spec.successPolicy.rules.0.succeededIndexes: "3-4,0-2"}
  - {spec.successPolicy.rules.0: {}}
  - {spec.podFailurePolicy.rules.0.onPodConditions.0.status: Maybe}
---
object:
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: indexed}
  spec: {schedule: "@daily", jobTemplate: {spec: {completionMode: Indexed, completions: 1, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
refused:
  - {spec.jobTemplate.spec.completions: $delete}
  - {spec.jobTemplate.spec.completionMode: NonIndexed, spec.jobTemplate.spec.successPolicy: {rules: [{succeededCount: 1}]}}
---
object:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: metrics}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    maxReplicas: 2
    metrics:
      - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "1"}}}
      - {type: Object, object: {metric: {name: hits}, describedObject: {apiVersion: v1, kind: Service, name: web}, target: {type: Value, value: "1", averageValue: "1"}}}
      - {type: ContainerResource, containerResource: {name: cpu, container: web, target: {type: Utilization, averageUtilization: 50}}}
refused:
  - {metadata.finalizers: [cleanup]}
  - {spec.scaleTargetRef.apiVersion: apps/v1/deployments}
  - {spec.scaleTargetRef.kind: apps/Deployment}
  - {spec.metrics.0.external.target.averageValue: "1"}
  - {spec.metrics.0.external.metric.name: a/b}
  - {spec.metrics.1.object.describedObject.name: a/b}
  - {spec.metrics.2.containerResource.name: gpu}
  - {spec.metrics.2.containerResource.container: Web}
  - {spec.behavior: {scaleUp: {policies: []}}}
