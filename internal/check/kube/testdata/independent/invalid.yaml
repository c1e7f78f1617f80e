# selector does not match the template labels
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-001}, spec: {selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# selector NotIn expression excludes the template's own label
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-002}, spec: {selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# Recreate strategy keeps a rollingUpdate block
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-003}, spec: {selector: {matchLabels: {app: web}}, strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# maxSurge 0% and maxUnavailable 0
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-004}, spec: {selector: {matchLabels: {app: web}}, strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# maxUnavailable above 100%
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-005}, spec: {selector: {matchLabels: {app: web}}, strategy: {rollingUpdate: {maxUnavailable: 150%}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# minReadySeconds reaches the default progress deadline
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-006}, spec: {selector: {matchLabels: {app: web}}, minReadySeconds: 600, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# restartPolicy OnFailure in a Deployment
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-007}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: OnFailure}}}}
---
# activeDeadlineSeconds in a Deployment's pod
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-008}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], activeDeadlineSeconds: 3600}}}}
---
# maxSurge is a quoted number with no percent sign
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-009}, spec: {selector: {matchLabels: {app: web}}, strategy: {rollingUpdate: {maxSurge: '2'}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# OnDelete strategy with a partition
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-010}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, updateStrategy: {type: OnDelete, rollingUpdate: {partition: 1}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# negative first ordinal
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-011}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, ordinals: {start: -1}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# claim retention policy uses the volume word Recycle
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-012}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, persistentVolumeClaimRetentionPolicy: {whenScaled: Recycle}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# DaemonSet sets maxSurge while maxUnavailable defaults to 1
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-013}, spec: {selector: {matchLabels: {app: web}}, updateStrategy: {rollingUpdate: {maxSurge: 1}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# DaemonSet with replicas
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-014}, spec: {selector: {matchLabels: {app: web}}, replicas: 3, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# DaemonSet with an empty selector
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-015}, spec: {selector: {}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# Job pod omits restartPolicy, which defaults to Always
{apiVersion: batch/v1, kind: Job, metadata: {name: job-016}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# Indexed Job has parallelism but no completions
{apiVersion: batch/v1, kind: Job, metadata: {name: job-017}, spec: {completionMode: Indexed, parallelism: 3, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# backoffLimitPerIndex on a Job that is not Indexed
{apiVersion: batch/v1, kind: Job, metadata: {name: job-018}, spec: {completions: 3, backoffLimitPerIndex: 1, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# maxFailedIndexes without backoffLimitPerIndex
{apiVersion: batch/v1, kind: Job, metadata: {name: job-019}, spec: {completionMode: Indexed, completions: 3, maxFailedIndexes: 1, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# maxFailedIndexes above completions
{apiVersion: batch/v1, kind: Job, metadata: {name: job-020}, spec: {completionMode: Indexed, completions: 3, backoffLimitPerIndex: 1, maxFailedIndexes: 5, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# podFailurePolicy with restartPolicy OnFailure
{apiVersion: batch/v1, kind: Job, metadata: {name: job-021}, spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: OnFailure}}}}
---
# podFailurePolicy names a container that is not in the pod
{apiVersion: batch/v1, kind: Job, metadata: {name: job-022}, spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: main, operator: In, values: [42]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# exit code 0 with operator In
{apiVersion: batch/v1, kind: Job, metadata: {name: job-023}, spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [0, 1]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# exit codes out of order
{apiVersion: batch/v1, kind: Job, metadata: {name: job-024}, spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [143, 137]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# FailIndex action without backoffLimitPerIndex
{apiVersion: batch/v1, kind: Job, metadata: {name: job-025}, spec: {completionMode: Indexed, completions: 2, podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [1]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# podReplacementPolicy TerminatingOrFailed with a podFailurePolicy
{apiVersion: batch/v1, kind: Job, metadata: {name: job-026}, spec: {podReplacementPolicy: TerminatingOrFailed, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: 'True'}]}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# succeededIndexes reaches past the last index
{apiVersion: batch/v1, kind: Job, metadata: {name: job-027}, spec: {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: 1-4}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# Job selector without manualSelector
{apiVersion: batch/v1, kind: Job, metadata: {name: job-028}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# schedule has a seconds field
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-029}, spec: {schedule: 0 0 3 * * *, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# schedule uses 7 for Sunday
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-030}, spec: {schedule: 0 3 * * 7, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# time zone inside the schedule
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-031}, spec: {schedule: CRON_TZ=UTC 0 3 * * *, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# time zone that does not exist
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-032}, spec: {schedule: 0 3 * * *, timeZone: Europe/Munich, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# CronJob name is over 52 characters
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly-customer-database-backup-and-upload-to-archive}, spec: {schedule: 0 3 * * *, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# manualSelector in a job template
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-034}, spec: {schedule: 0 3 * * *, jobTemplate: {spec: {manualSelector: true, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# volumeMount names no volume
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-035}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: config, mountPath: /etc/app}]}], volumes: [{name: cfg, emptyDir: {}}]}}}}
---
# two mounts share a path
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-036}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: /data}, {name: b, mountPath: /data}]}], volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}]}}}}
---
# subPath together with subPathExpr
{apiVersion: v1, kind: Pod, metadata: {name: pod-037}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: /d, subPath: x, subPathExpr: $(POD)}]}], volumes: [{name: a, emptyDir: {}}]}}
---
# absolute subPath
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-038}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: /etc/a.conf, subPath: /a.conf}]}], volumes: [{name: a, configMap: {name: a}}]}}}}
---
# Bidirectional propagation in an unprivileged container
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-039}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: /mnt, mountPropagation: Bidirectional}]}], volumes: [{name: a, hostPath: {path: /mnt}}]}}}}
---
# recursiveReadOnly on a writable mount
{apiVersion: v1, kind: Pod, metadata: {name: pod-040}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: /mnt, recursiveReadOnly: Enabled}]}], volumes: [{name: a, hostPath: {path: /mnt}}]}}
---
# volume has two sources
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-041}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], volumes: [{name: a, emptyDir: {}, persistentVolumeClaim: {claimName: a}}]}}}}
---
# volumeDevice backed by an emptyDir
{apiVersion: v1, kind: Pod, metadata: {name: pod-042}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeDevices: [{name: a, devicePath: /dev/xvda}]}], volumes: [{name: a, emptyDir: {}}]}}
---
# file mode 644 written in decimal
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-043}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]}}}}
---
# two projected sources write the same path
{apiVersion: v1, kind: Pod, metadata: {name: pod-044}, spec: {containers: [{name: app, image: 'nginx:1.27'}], volumes: [{name: a, projected: {sources: [{configMap: {name: a, items: [{key: a, path: conf}]}}, {secret: {name: b, items: [{key: b, path: conf}]}}]}}]}}
---
# projected token lives under ten minutes
{apiVersion: v1, kind: Pod, metadata: {name: pod-045}, spec: {containers: [{name: app, image: 'nginx:1.27'}], serviceAccountName: app, volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 300}}]}}]}}
---
# downward API volume resourceFieldRef has no containerName
{apiVersion: v1, kind: Pod, metadata: {name: pod-046}, spec: {containers: [{name: app, image: 'nginx:1.27'}], volumes: [{name: a, downwardAPI: {items: [{path: cpu, resourceFieldRef: {resource: limits.cpu}}]}}]}}
---
# memory request above its limit, in different units
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-047}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}}]}}}}
---
# GPU request without a limit
{apiVersion: batch/v1, kind: Job, metadata: {name: job-048}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {requests: {nvidia.com/gpu: 1}}}], restartPolicy: Never}}}}
---
# GPU request differs from its limit
{apiVersion: v1, kind: Pod, metadata: {name: pod-049}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}}]}}
---
# fractional GPU
{apiVersion: batch/v1, kind: Job, metadata: {name: job-050}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {limits: {nvidia.com/gpu: 500m}}}], restartPolicy: Never}}}}
---
# huge pages without cpu or memory
{apiVersion: v1, kind: Pod, metadata: {name: pod-051}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {limits: {hugepages-2Mi: 64Mi}}}]}}
---
# container claims a resource that the pod does not declare
{apiVersion: v1, kind: Pod, metadata: {name: pod-052}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {claims: [{name: gpu}]}}]}}
---
# pod-level request is below the container's request
{apiVersion: v1, kind: Pod, metadata: {name: pod-053}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {requests: {cpu: 1}}}], resources: {requests: {cpu: 500m}}}}
---
# env has value and valueFrom
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-054}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: A, value: x, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]}}}}
---
# one envFrom entry has a ConfigMap and a Secret
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-055}, spec: {schedule: 0 3 * * *, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', envFrom: [{configMapRef: {name: a}, secretRef: {name: b}}]}], restartPolicy: Never}}}}}}
---
# env fieldRef asks for all labels
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-056}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}]}}}}
---
# cpu resourceFieldRef with a memory divisor
{apiVersion: v1, kind: Pod, metadata: {name: pod-057}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}]}}
---
# env value is an unquoted number
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-058}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: PORT, value: 8080}]}]}}}}
---
# probe has two handlers
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-059}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', readinessProbe: {httpGet: {port: 80}, tcpSocket: {port: 80}}}]}}}}
---
# liveness probe with successThreshold 2
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-060}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', livenessProbe: {tcpSocket: {port: 80}, successThreshold: 2}}]}}}}
---
# readiness probe with terminationGracePeriodSeconds
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-061}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', readinessProbe: {tcpSocket: {port: 80}, terminationGracePeriodSeconds: 5}}]}}}}
---
# probe port is a quoted number
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-062}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', livenessProbe: {httpGet: {port: '8080'}}}]}}}}
---
# probe on an init container that is no sidecar
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-063}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], initContainers: [{name: init, image: busybox, readinessProbe: {exec: {command: ['true']}}}]}}}}
---
# preStop sleep outlasts the default grace period
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-064}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', lifecycle: {preStop: {sleep: {seconds: 45}}}}]}}}}
---
# init container shares a name with a container
{apiVersion: batch/v1, kind: Job, metadata: {name: job-065}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never, initContainers: [{name: app, image: busybox}]}}}}
---
# hostNetwork with hostPort unlike containerPort
{apiVersion: v1, kind: Pod, metadata: {name: pod-066}, spec: {containers: [{name: app, image: 'nginx:1.27', ports: [{containerPort: 8080, hostPort: 80}]}], hostNetwork: true}}
---
# two containers take the same hostPort
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-067}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}, {name: b, image: b, ports: [{containerPort: 81, hostPort: 80}]}]}}}}
---
# container port name over 15 characters
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-068}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', ports: [{name: prometheus-metrics, containerPort: 9090}]}]}}}}
---
# privileged with allowPrivilegeEscalation false
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-069}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', securityContext: {privileged: true, allowPrivilegeEscalation: false}}]}}}}
---
# Localhost seccomp profile has no path
{apiVersion: v1, kind: Pod, metadata: {name: pod-070}, spec: {containers: [{name: app, image: 'nginx:1.27'}], securityContext: {seccompProfile: {type: Localhost}}}}
---
# AppArmor annotation names a missing container
{apiVersion: v1, kind: Pod, metadata: {name: pod-071, annotations: {container.apparmor.security.beta.kubernetes.io/web: runtime/default}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}
---
# shareProcessNamespace with hostPID
{apiVersion: v1, kind: Pod, metadata: {name: pod-072}, spec: {containers: [{name: app, image: 'nginx:1.27'}], shareProcessNamespace: true, hostPID: true}}
---
# user namespace with hostNetwork
{apiVersion: v1, kind: Pod, metadata: {name: pod-073}, spec: {containers: [{name: app, image: 'nginx:1.27'}], hostUsers: false, hostNetwork: true}}
---
# network sysctl with hostNetwork
{apiVersion: v1, kind: Pod, metadata: {name: pod-074}, spec: {containers: [{name: app, image: 'nginx:1.27'}], hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}}}
---
# Windows pod sets runAsUser
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-075}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', securityContext: {runAsUser: 1000}}], os: {name: windows}}}}}
---
# Windows hostProcess without hostNetwork
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-076}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], securityContext: {windowsOptions: {hostProcess: true}}}}}}
---
# dnsPolicy None without dnsConfig
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-077}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], dnsPolicy: None}}}}
---
# four nameservers
{apiVersion: v1, kind: Pod, metadata: {name: pod-078}, spec: {containers: [{name: app, image: 'nginx:1.27'}], dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}}}
---
# Exists toleration with a value
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-079}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], tolerations: [{key: gpu, operator: Exists, value: 'true'}]}}}}
---
# tolerationSeconds with NoSchedule
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-080}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], tolerations: [{key: a, operator: Exists, effect: NoSchedule, tolerationSeconds: 60}]}}}}
---
# toleration has neither key nor operator Exists
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-081}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], tolerations: [{effect: NoSchedule}]}}}}
---
# node affinity Gt with two values
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-082}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: ['4', '8']}]}]}}}}}}}
---
# required anti-affinity has no topologyKey
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-083}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}}]}}}}}}
---
# preferred affinity weight above 100
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-084}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 200, podAffinityTerm: {topologyKey: zone}}]}}}}}}
---
# minDomains with ScheduleAnyway
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-085}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, minDomains: 3}]}}}}
---
# two spread constraints share key and action
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-086}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}}}}
---
# nodeName with scheduling gates
{apiVersion: v1, kind: Pod, metadata: {name: pod-087}, spec: {containers: [{name: app, image: 'nginx:1.27'}], nodeName: node-1, schedulingGates: [{name: example.com/wait}]}}
---
# ephemeral containers at creation
{apiVersion: v1, kind: Pod, metadata: {name: pod-088}, spec: {containers: [{name: app, image: 'nginx:1.27'}], ephemeralContainers: [{name: debug, image: busybox}]}}
---
# pod resource claim has both a claim and a template
{apiVersion: v1, kind: Pod, metadata: {name: pod-089}, spec: {containers: [{name: app, image: 'nginx:1.27'}], resourceClaims: [{name: gpu, resourceClaimName: a, resourceClaimTemplateName: b}]}}
---
# successPolicy on a Job that is not Indexed
{apiVersion: batch/v1, kind: Job, metadata: {name: job-090}, spec: {completions: 3, successPolicy: {rules: [{succeededCount: 1}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# minReplicas above maxReplicas
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-096}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, minReplicas: 6}}
---
# maxReplicas missing
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-097}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
---
# scale target has no kind
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-098}, spec: {scaleTargetRef: {apiVersion: apps/v1, name: web}, maxReplicas: 5}}
---
# metric type Pods with a resource block
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-099}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Pods, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}}
---
# one metric has two sources
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-100}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 5}}}]}}
---
# resource target has both utilization and average value
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-101}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70, averageValue: 1Gi}}}]}}
---
# Resource metric with a plain value target
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-102}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: cpu, target: {type: Value, value: 1}}}]}}
---
# Pods metric with a utilization target
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-103}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Pods, pods: {metric: {name: rps}, target: {type: Utilization, averageUtilization: 50}}}]}}
---
# External target has both value and averageValue
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-104}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: 10, averageValue: 5}}}]}}
---
# ContainerResource metric has no container
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-105}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: ContainerResource, containerResource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}}
---
# external metric name has a slash
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-106}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: External, external: {metric: {name: pubsub/backlog}, target: {type: Value, value: 10}}}]}}
---
# stabilization window above an hour
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-107}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, behavior: {scaleDown: {stabilizationWindowSeconds: 7200}}}}
---
# scaling period above 30 minutes
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-108}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 3600}]}}}}
---
# scaling policy value is zero
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-109}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, behavior: {scaleDown: {policies: [{type: Percent, value: 0, periodSeconds: 60}]}}}}
---
# v1 CPU target is zero
{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: hpa1-110}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, targetCPUUtilizationPercentage: 0}}
---
# minAvailable and maxUnavailable together
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-111}, spec: {selector: {matchLabels: {app: web}}, minAvailable: 1, maxUnavailable: 1}}
---
# minAvailable above 100%
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-112}, spec: {selector: {matchLabels: {app: web}}, minAvailable: 120%}}
---
# percentage has a fraction
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-113}, spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 33.3%}}
---
# selector In has no values
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-114}, spec: {selector: {matchExpressions: [{key: app, operator: In, values: []}]}, minAvailable: 1}}
---
# unknown unhealthy eviction policy
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-115}, spec: {selector: {matchLabels: {app: web}}, minAvailable: 1, unhealthyPodEvictionPolicy: Always}}
---
# BestEffort scope with a cpu quota
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-118}, spec: {hard: {requests.cpu: 4}, scopes: [BestEffort]}}
---
# Terminating and NotTerminating together
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-119}, spec: {hard: {pods: 4}, scopes: [Terminating, NotTerminating]}}
---
# scopeSelector has BestEffort and NotBestEffort
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-120}, spec: {hard: {pods: 4}, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}, {scopeName: NotBestEffort, operator: Exists}]}}}
---
# PriorityClass scope with a services quota
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-121}, spec: {hard: {services: 4}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}}
---
# Terminating scope with operator DoesNotExist
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-122}, spec: {hard: {pods: 4}, scopeSelector: {matchExpressions: [{scopeName: Terminating, operator: DoesNotExist}]}}}
---
# PriorityClass In has no values
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-123}, spec: {hard: {pods: 4}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}}
---
# PriorityClass Exists has values
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-124}, spec: {hard: {pods: 4}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists, values: [high]}]}}}
---
# deployments counted without the count/ prefix
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-125}, spec: {hard: {deployments: 10}}}
---
# fractional pod count
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-126}, spec: {hard: {pods: 2500m}}}
---
# min above max
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-127}, spec: {limits: [{type: Pod, min: {cpu: 2}, max: {cpu: 1}}]}}
---
# default limit above max
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-128}, spec: {limits: [{type: Container, default: {memory: 2Gi}, defaultRequest: {memory: 512Mi}, max: {memory: 1Gi}}]}}
---
# defaultRequest above the default limit
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-129}, spec: {limits: [{type: Container, default: {cpu: 500m}, defaultRequest: {cpu: 1}}]}}
---
# defaultRequest below min
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-130}, spec: {limits: [{type: Container, min: {cpu: 200m}, defaultRequest: {cpu: 100m}}]}}
---
# default on type Pod
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-131}, spec: {limits: [{type: Pod, default: {cpu: 1}}]}}
---
# claim limit has no storage bound
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-132}, spec: {limits: [{type: PersistentVolumeClaim, default: {storage: 1Gi}}]}}
---
# ratio above max divided by min
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-133}, spec: {limits: [{type: Container, min: {cpu: 500m}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 4}}]}}
---
# ratio below 1
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-134}, spec: {limits: [{type: Container, maxLimitRequestRatio: {memory: 500m}}]}}
---
# type Container listed twice
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-135}, spec: {limits: [{type: Container, max: {cpu: 1}}, {type: Container, max: {memory: 1Gi}}]}}
---
# GPU default differs from its defaultRequest
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-136}, spec: {limits: [{type: Container, default: {nvidia.com/gpu: 2}, defaultRequest: {nvidia.com/gpu: 1}}]}}
---
# quota-style resource name in a LimitRange
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-137}, spec: {limits: [{type: Container, max: {limits.cpu: 2}}]}}
---
# second port has no name
{apiVersion: v1, kind: Service, metadata: {name: svc-140}, spec: {ports: [{name: http, port: 80}, {port: 443}]}}
---
# two ports share a name
{apiVersion: v1, kind: Service, metadata: {name: svc-141}, spec: {ports: [{name: dns, port: 53}, {name: dns, port: 53, protocol: UDP}]}}
---
# same port twice, once with the default protocol
{apiVersion: v1, kind: Service, metadata: {name: svc-142}, spec: {ports: [{name: a, port: 80}, {name: b, port: 80, protocol: TCP, targetPort: 81}]}}
---
# nodePort on a Service that defaults to ClusterIP
{apiVersion: v1, kind: Service, metadata: {name: svc-143}, spec: {ports: [{port: 80, nodePort: 30080}]}}
---
# headless LoadBalancer
{apiVersion: v1, kind: Service, metadata: {name: svc-144}, spec: {ports: [{port: 80}], type: LoadBalancer, clusterIP: None}}
---
# ExternalName type has no externalName
{apiVersion: v1, kind: Service, metadata: {name: svc-145}, spec: {ports: [{port: 80}], type: ExternalName}}
---
# externalName is a URL
{apiVersion: v1, kind: Service, metadata: {name: svc-146}, spec: {ports: [{port: 80}], type: ExternalName, externalName: 'https://db.example.com'}}
---
# ExternalName with ipFamilyPolicy
{apiVersion: v1, kind: Service, metadata: {name: svc-147}, spec: {ports: [{port: 80}], type: ExternalName, externalName: db.example.com, ipFamilyPolicy: SingleStack}}
---
# externalTrafficPolicy on a ClusterIP Service
{apiVersion: v1, kind: Service, metadata: {name: svc-148}, spec: {ports: [{port: 80}], externalTrafficPolicy: Local}}
---
# healthCheckNodePort with the Cluster traffic policy
{apiVersion: v1, kind: Service, metadata: {name: svc-149}, spec: {ports: [{port: 80}], type: LoadBalancer, healthCheckNodePort: 30999}}
---
# source ranges on a NodePort Service
{apiVersion: v1, kind: Service, metadata: {name: svc-150}, spec: {ports: [{port: 80}], type: NodePort, loadBalancerSourceRanges: [10.0.0.0/8]}}
---
# loadBalancerClass on a ClusterIP Service
{apiVersion: v1, kind: Service, metadata: {name: svc-151}, spec: {ports: [{port: 80}], loadBalancerClass: example.com/lb}}
---
# allocateLoadBalancerNodePorts on a NodePort Service
{apiVersion: v1, kind: Service, metadata: {name: svc-152}, spec: {ports: [{port: 80}], type: NodePort, allocateLoadBalancerNodePorts: false}}
---
# session affinity timeout above a day
{apiVersion: v1, kind: Service, metadata: {name: svc-153}, spec: {ports: [{port: 80}], sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 604800}}}}
---
# no ports on a Service that is not headless
{apiVersion: v1, kind: Service, metadata: {name: svc-154}, spec: {ports: []}}
---
# Service name starts with a digit
{apiVersion: v1, kind: Service, metadata: {name: 3scale-api}, spec: {ports: [{port: 80}]}}
---
# neither rules nor a default backend
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-156}, spec: {ingressClassName: nginx}}
---
# backend port has both name and number
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-157}, spec: {defaultBackend: {service: {name: web, port: {name: http, number: 80}}}}}
---
# backend has both service and resource
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-158}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}, resource: {kind: Bucket, name: b}}}}
---
# path has no pathType
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-159}, spec: {rules: [{http: {paths: [{path: /, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
# Prefix path has no leading slash
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-160}, spec: {rules: [{http: {paths: [{path: api, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
# Exact path has a double slash
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-161}, spec: {rules: [{http: {paths: [{path: /api//v1, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
# host is an IP address
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-162}, spec: {rules: [{host: 192.0.2.10}]}}
---
# wildcard in the middle of a host
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-163}, spec: {rules: [{host: api.*.example.com}]}}
---
# class annotation disagrees with ingressClassName
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-164, annotations: {kubernetes.io/ingress.class: traefik}}, spec: {ingressClassName: nginx, defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
# controller has no domain prefix
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ic-165}, spec: {controller: nginx}}
---
# Namespace-scoped parameters have no namespace
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ic-166}, spec: {controller: example.com/ingress, parameters: {kind: Params, name: p, scope: Namespace}}}
---
# parameters have a namespace while scope defaults to Cluster
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ic-167}, spec: {controller: example.com/ingress, parameters: {kind: Params, name: p, namespace: edge}}}
---
# endPort below port
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-168}, spec: {podSelector: {}, egress: [{ports: [{port: 9000, endPort: 8000}]}]}}
---
# endPort with a named port
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-169}, spec: {podSelector: {}, ingress: [{ports: [{port: http, endPort: 8000}]}]}}
---
# except lies outside the cidr
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-170}, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [192.168.0.0/16]}}]}]}}
---
# one peer has ipBlock and namespaceSelector
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-171}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}, namespaceSelector: {}}]}]}}
---
# empty peer
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-172}, spec: {podSelector: {}, ingress: [{from: [{}]}]}}
---
# cidr has no prefix length
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-173}, spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 192.0.2.1}}]}]}}
---
# protocol ICMP
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-174}, spec: {podSelector: {}, ingress: [{ports: [{protocol: ICMP}]}]}}
---
# IPv6 address in an IPv4 slice
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-175}, addressType: IPv4, endpoints: [{addresses: ['2001:db8::1']}]}
---
# loopback endpoint
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-176}, addressType: IPv4, endpoints: [{addresses: [127.0.0.1]}]}
---
# two unnamed ports
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-177}, addressType: IPv4, endpoints: [], ports: [{port: 80}, {port: 443}]}
---
# endpoint has no addresses
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-178}, addressType: IPv4, endpoints: [{addresses: []}]}
---
# FQDN slice with a one-label name
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-179}, addressType: FQDN, endpoints: [{addresses: [database]}]}
---
# ReadWriteOncePod with another access mode
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-183}, spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany], resources: {requests: {storage: 1Gi}}}}
---
# storage given as a limit only
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-184}, spec: {accessModes: [ReadWriteOnce], resources: {limits: {storage: 1Gi}}}}
---
# dataSource and dataSourceRef disagree
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-185}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}}}
---
# VolumeSnapshot dataSourceRef has no apiGroup
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-186}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSourceRef: {kind: VolumeSnapshot, name: a}}}
---
# local volume has no node affinity
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-187}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /mnt/disk}}}
---
# PersistentVolume has two sources
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-188}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}, nfs: {server: nfs.example.com, path: /data}}}
---
# Recycle policy on the host's root
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-189}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}}
---
# StorageClass with reclaimPolicy Recycle
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: sc-190}, provisioner: example.com/disk, reclaimPolicy: Recycle}
---
# two token requests share an audience
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csid-191}, spec: {tokenRequests: [{audience: vault}, {audience: vault}]}}
---
# nonResourceURLs in a namespaced Role
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role-192}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}
---
# one rule has resources and nonResourceURLs
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: crole-193}, rules: [{apiGroups: [''], resources: [nodes], nonResourceURLs: [/metrics], verbs: [get]}]}
---
# resource rule has no apiGroups
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role-194}, rules: [{resources: [pods], verbs: [get]}]}
---
# ClusterRoleBinding refers to a Role
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: crb-195}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}, subjects: [{kind: User, name: u}]}
---
# ServiceAccount subject has no namespace in a ClusterRoleBinding
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: crb-196}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: app}]}
---
# ServiceAccount subject has the RBAC apiGroup
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: rb-197}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: app, apiGroup: rbac.authorization.k8s.io}]}
---
# key in both data and binaryData
{apiVersion: v1, kind: ConfigMap, metadata: {name: cm-198}, data: {a: x}, binaryData: {a: eA==}}
---
# key has a slash
{apiVersion: v1, kind: ConfigMap, metadata: {name: cm-199}, data: {conf/app.ini: x}}
---
# TLS Secret has no tls.key
{apiVersion: v1, kind: Secret, metadata: {name: secret-200}, type: kubernetes.io/tls, stringData: {tls.crt: x}}
---
# dockerconfigjson is not JSON
{apiVersion: v1, kind: Secret, metadata: {name: secret-201}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: 'user:pass'}}
---
# token Secret has no service account annotation
{apiVersion: v1, kind: Secret, metadata: {name: secret-202}, type: kubernetes.io/service-account-token}
---
# data is not base64
{apiVersion: v1, kind: Secret, metadata: {name: secret-203}, data: {greeting: hello world!}}
---
# clientConfig has both url and service
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: vwh-204}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://hook.example.com', service: {name: h, namespace: h}}}]}
---
# webhook URL uses http
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mwh-205}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'http://hook.example.com'}}]}
---
# wildcard operation beside another
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: vwh-206}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: default}}, rules: [{apiGroups: [apps], apiVersions: [v1], operations: ['*', CREATE], resources: [deployments]}]}]}
---
# webhook timeout above 30 seconds
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mwh-207}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: default}}, timeoutSeconds: 60}]}
---
# sideEffects Unknown in v1
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: vwh-208}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: Unknown, clientConfig: {service: {name: hook, namespace: default}}}]}
---
# Deny and Warn together
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: vapb-209}, spec: {policyName: p, validationActions: [Deny, Warn]}}
---
# user priority above one billion
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pc-210}, value: 2000000000}
---
# reserved system- name prefix
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-important}, value: 1000}
---
# Namespace name has a dot
{apiVersion: v1, kind: Namespace, metadata: {name: team.payments}}
