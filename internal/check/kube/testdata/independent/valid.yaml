# selector made only of expressions
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-216}, spec: {selector: {matchExpressions: [{key: app, operator: Exists}, {key: tier, operator: NotIn, values: [db]}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# maxSurge above 100% with maxUnavailable 0
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-217}, spec: {selector: {matchLabels: {app: web}}, strategy: {rollingUpdate: {maxSurge: 200%, maxUnavailable: 0}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# maxSurge 0 with the default maxUnavailable
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-218}, spec: {selector: {matchLabels: {app: web}}, strategy: {rollingUpdate: {maxSurge: 0}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# minReadySeconds just under the default deadline
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-219}, spec: {selector: {matchLabels: {app: web}}, minReadySeconds: 599, replicas: 0, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# mount served by a claim template, and no serviceName
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-220}, spec: {selector: {matchLabels: {app: web}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: data, mountPath: /d}]}]}}}}
---
# partition above replicas
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: sts-221}, spec: {selector: {matchLabels: {app: web}}, serviceName: web, replicas: 2, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 10}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# DaemonSet surge with maxUnavailable 0
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-222}, spec: {selector: {matchLabels: {app: web}}, updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# DaemonSet OnDelete keeps a rollingUpdate block
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-223}, spec: {selector: {matchLabels: {app: web}}, updateStrategy: {type: OnDelete, rollingUpdate: {maxUnavailable: 1}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# Indexed Job with neither completions nor parallelism
{apiVersion: batch/v1, kind: Job, metadata: {name: job-224}, spec: {completionMode: Indexed, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# parallelism above completions
{apiVersion: batch/v1, kind: Job, metadata: {name: job-225}, spec: {completions: 2, parallelism: 10, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# exit code 0 with NotIn, on an init container
{apiVersion: batch/v1, kind: Job, metadata: {name: job-226}, spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: init, operator: NotIn, values: [0, 3]}}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never, initContainers: [{name: init, image: busybox}]}}}}
---
# manual selector
{apiVersion: batch/v1, kind: Job, metadata: {name: job-227}, spec: {manualSelector: true, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# succeededIndexes ends on the last index
{apiVersion: batch/v1, kind: Job, metadata: {name: job-228}, spec: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: '0,2-4', succeededCount: 4}]}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}
---
# @every schedule
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-229}, spec: {schedule: '@every 90m', jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# schedule with names and a question mark
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-230}, spec: {schedule: '5/15 0 ? JAN-mar mon,FRI', timeZone: Etc/GMT+5, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# schedule for February 31
{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron-231}, spec: {schedule: 0 0 31 2 *, jobTemplate: {spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], restartPolicy: Never}}}}}}
---
# request equals limit in different units
{apiVersion: v1, kind: Pod, metadata: {name: pod-232}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {requests: {cpu: 1000m, memory: 1024Mi}, limits: {cpu: 1, memory: 1Gi}}}]}}
---
# memory in millibytes and a GPU limit alone
{apiVersion: v1, kind: Pod, metadata: {name: pod-233}, spec: {containers: [{name: app, image: 'nginx:1.27', resources: {limits: {memory: 512m, nvidia.com/gpu: 1000m}}}]}}
---
# sidecar with a probe and a hook
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-234}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], initContainers: [{name: proxy, image: envoy, restartPolicy: Always, startupProbe: {grpc: {port: 9000}}, lifecycle: {preStop: {sleep: {seconds: 0}}}}]}}}}
---
# env name repeated, and one that starts with a digit
{apiVersion: v1, kind: Pod, metadata: {name: pod-235}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: A, value: a}, {name: A, value: b}, {name: 1st var, value: c}]}]}}
---
# empty value beside valueFrom
{apiVersion: v1, kind: Pod, metadata: {name: pod-236}, spec: {containers: [{name: app, image: 'nginx:1.27', env: [{name: A, value: '', valueFrom: {fieldRef: {fieldPath: 'metadata.labels[''app'']'}}}]}]}}
---
# volume has no source
{apiVersion: v1, kind: Pod, metadata: {name: pod-237}, spec: {containers: [{name: app, image: 'nginx:1.27'}], volumes: [{name: scratch}]}}
---
# relative mountPath and dots inside a subPath
{apiVersion: v1, kind: Pod, metadata: {name: pod-238}, spec: {containers: [{name: app, image: 'nginx:1.27', volumeMounts: [{name: a, mountPath: data, subPath: a..b}]}], volumes: [{name: a, emptyDir: {}}]}}
---
# same hostPort on TCP and UDP
{apiVersion: v1, kind: Pod, metadata: {name: pod-239}, spec: {containers: [{name: app, image: 'nginx:1.27', ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]}]}}
---
# init container and container take the same hostPort
{apiVersion: v1, kind: Pod, metadata: {name: pod-240}, spec: {containers: [{name: app, image: 'nginx:1.27', ports: [{containerPort: 80, hostPort: 80}]}], initContainers: [{name: init, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}}
---
# probe names a port that is not declared
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-241}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', livenessProbe: {httpGet: {port: admin, path: healthz}, successThreshold: 0, timeoutSeconds: 60, periodSeconds: 5}}]}}}}
---
# runAsNonRoot with user 0
{apiVersion: v1, kind: Pod, metadata: {name: pod-242}, spec: {containers: [{name: app, image: 'nginx:1.27'}], securityContext: {runAsNonRoot: true, runAsUser: 0}}}
---
# SYS_ADMIN without the CAP_ prefix and no escalation
{apiVersion: v1, kind: Pod, metadata: {name: pod-243}, spec: {containers: [{name: app, image: 'nginx:1.27', securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [SYS_ADMIN]}}}]}}
---
# toleration of everything, and negative tolerationSeconds
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: ds-244}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], tolerations: [{operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: -1}]}}}}
---
# same spread key with different actions
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-245}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]}}}}
---
# preStop sleep equals the grace period
{apiVersion: apps/v1, kind: Deployment, metadata: {name: deploy-246}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27', lifecycle: {preStop: {sleep: {seconds: 30}}}}]}}}}
---
# search domain with a trailing dot under dnsPolicy None
{apiVersion: v1, kind: Pod, metadata: {name: pod-247}, spec: {containers: [{name: app, image: 'nginx:1.27'}], dnsPolicy: None, dnsConfig: {nameservers: ['2001:db8::53'], searches: [example.com.]}}}
---
# empty node selector term
{apiVersion: v1, kind: Pod, metadata: {name: pod-248}, spec: {containers: [{name: app, image: 'nginx:1.27'}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}}}
---
# Deployment name with dots and a leading digit
{apiVersion: apps/v1, kind: Deployment, metadata: {name: 1.web.example}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'nginx:1.27'}]}}}}
---
# two containers reuse a port name
{apiVersion: v1, kind: Pod, metadata: {name: pod-250}, spec: {containers: [{name: a, image: a, ports: [{name: http, containerPort: 80}]}, {name: b, image: b, ports: [{name: http, containerPort: 81}]}]}}
---
# empty strings in defaulted enums
{apiVersion: v1, kind: Pod, metadata: {name: pod-251}, spec: {containers: [{name: app, image: 'nginx:1.27', imagePullPolicy: ''}], restartPolicy: '', dnsPolicy: ''}}
---
# minReplicas equals maxReplicas and no metrics
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-252}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, minReplicas: 5, metrics: []}}
---
# utilization above 100
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-253}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 400}}}]}}
---
# target type Utilization with only averageValue
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-254}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageValue: 1Gi}}}]}}
---
# behavior at its bounds
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-255}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, behavior: {scaleDown: {stabilizationWindowSeconds: 3600, selectPolicy: Disabled}, scaleUp: {policies: [{type: Percent, value: 900, periodSeconds: 1800}]}}}}
---
# Object target has both value and averageValue
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: hpa-256}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5, metrics: [{type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: rps}, target: {type: Value, value: 10, averageValue: 5}}}]}}
---
# budget has neither bound
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-257}, spec: {selector: {}}}
---
# maxUnavailable 0%
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-258}, spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 0%}}
---
# minAvailable 100% and no selector
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pdb-259}, spec: {minAvailable: 100%}}
---
# quota with no limits
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-260}, spec: {hard: {}}}
---
# qualified quota names
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-261}, spec: {hard: {count/deployments.apps: 0, gold.storageclass.storage.k8s.io/requests.storage: 1Ti, requests.nvidia.com/gpu: 4, hugepages-2Mi: 1Gi}}}
---
# BestEffort scope with a count/ resource
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-262}, spec: {hard: {pods: 1k, count/services: 2}, scopes: [BestEffort, Terminating]}}
---
# opposite scopes split between scopes and scopeSelector
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-263}, spec: {hard: {pods: 4}, scopes: [Terminating], scopeSelector: {matchExpressions: [{scopeName: NotTerminating, operator: Exists}]}}}
---
# requests quota above the limits quota
{apiVersion: v1, kind: ResourceQuota, metadata: {name: rq-264}, spec: {hard: {requests.cpu: 10, limits.cpu: 2}}}
---
# all bounds equal and ratio 1
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-265}, spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 1000m}, default: {cpu: 1}, defaultRequest: {cpu: 1}, maxLimitRequestRatio: {cpu: 1}}]}}
---
# container max above pod max
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-266}, spec: {limits: [{type: Container, max: {cpu: 4}}, {type: Pod, max: {cpu: 1}}]}}
---
# qualified custom limit type
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-267}, spec: {limits: [{type: example.com/Image, max: {storage: 1Gi}}]}}
---
# claim limit with only a minimum
{apiVersion: v1, kind: LimitRange, metadata: {name: lr-268}, spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 1Gi}}]}}
---
# headless Service with no ports
{apiVersion: v1, kind: Service, metadata: {name: svc-269}, spec: {ports: [], clusterIP: None}}
---
# same port and nodePort on TCP and UDP
{apiVersion: v1, kind: Service, metadata: {name: svc-270}, spec: {ports: [{name: tcp, port: 53, nodePort: 30053}, {name: udp, port: 53, protocol: UDP, nodePort: 30053}], type: NodePort}}
---
# externalName with a trailing dot
{apiVersion: v1, kind: Service, metadata: {name: svc-271}, spec: {type: ExternalName, externalName: db.example.com.}}
---
# externalTrafficPolicy on ClusterIP with externalIPs
{apiVersion: v1, kind: Service, metadata: {name: svc-272}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.7], externalTrafficPolicy: Local}}
---
# long Service port name and targetPort 0
{apiVersion: v1, kind: Service, metadata: {name: svc-273}, spec: {ports: [{name: prometheus-metrics-exporter, port: 9090, targetPort: 0}]}}
---
# source range padded with spaces
{apiVersion: v1, kind: Service, metadata: {name: svc-274}, spec: {ports: [{port: 80}], type: LoadBalancer, loadBalancerSourceRanges: [' 10.0.0.0/8 ']}}
---
# affinity config with sessionAffinity None
{apiVersion: v1, kind: Service, metadata: {name: svc-275}, spec: {ports: [{port: 80}], sessionAffinity: None, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}}
---
# wildcard host with no http block
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-276}, spec: {rules: [{host: '*.example.com'}], tls: [{}]}}
---
# ImplementationSpecific with no path
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-277}, spec: {rules: [{http: {paths: [{pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
# class annotation agrees with ingressClassName
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ing-278, annotations: {kubernetes.io/ingress.class: nginx}}, spec: {ingressClassName: nginx, defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
# parameters with the default scope
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ic-279}, spec: {controller: example.com/ingress, parameters: {kind: ConfigMap, name: p}}}
---
# endPort equals port
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-280}, spec: {podSelector: {}, egress: [{ports: [{port: 80, endPort: 80}, {protocol: SCTP}]}]}}
---
# egress rules with policyTypes Ingress only
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-281}, spec: {podSelector: {}, policyTypes: [Ingress], egress: [{}]}}
---
# one peer has both selectors
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: np-282}, spec: {podSelector: {}, ingress: [{from: [{podSelector: {}, namespaceSelector: {}}, {ipBlock: {cidr: '::/0', except: ['fd00::/8']}}]}]}}
---
# FQDN slice whose port has no number
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: eps-283}, addressType: FQDN, endpoints: [{addresses: [db.example.com]}], ports: [{name: all}]}
---
# empty storage class and a limit below the request
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pvc-284}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}, limits: {storage: 1Gi}}, storageClassName: ''}}
---
# Block volume with a repeated access mode
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-285}, spec: {accessModes: [ReadWriteOnce, ReadWriteOnce], capacity: {storage: 1Gi}, volumeMode: Block, csi: {driver: disk.example.com, volumeHandle: v1}}}
---
# colon and capitals in the name, and a made-up verb
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'Team:Read_Only'}, rules: [{apiGroups: ['*'], resources: ['*/scale'], verbs: [frobnicate]}]}
---
# ServiceAccount subject has no namespace in a RoleBinding
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: rb-287}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: app}]}
---
# no subjects and no roleRef apiGroup
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: crb-288}, roleRef: {kind: ClusterRole, name: view}}
---
# keys that start with a dot or a dash
{apiVersion: v1, kind: ConfigMap, metadata: {name: cm-289}, data: {.env: '', -x_Y.z: a}}
---
# basic-auth with only an empty password
{apiVersion: v1, kind: Secret, metadata: {name: secret-290}, type: kubernetes.io/basic-auth, stringData: {password: ''}}
---
# same key in data and stringData, and TLS values that are not PEM
{apiVersion: v1, kind: Secret, metadata: {name: secret-291}, type: kubernetes.io/tls, data: {tls.crt: eA==, tls.key: ''}, stringData: {tls.crt: x}}
---
# wildcard resource beside a subresource
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: vwh-292}, webhooks: [{name: hook.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: default}}, timeoutSeconds: 30, rules: [{apiGroups: [''], apiVersions: [v1], operations: [CONNECT], resources: ['*', pods/exec]}]}]}
---
# negative priority
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pc-293}, value: -2147483648, preemptionPolicy: Never}
---
# priority of exactly one billion
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pc-294}, value: 1000000000}
