object:
  apiVersion: v1
  kind: Pod
  metadata: {name: web, labels: {app: web}, annotations: {example.com/note: text}}
  spec:
    serviceAccountName: web
    hostname: web
    subdomain: pods
    restartPolicy: Always
    dnsPolicy: ClusterFirst
    terminationGracePeriodSeconds: 10
    imagePullSecrets: [{name: registry}]
    hostAliases: [{ip: 192.0.2.1, hostnames: [db.internal]}]
    dnsConfig: {nameservers: [192.0.2.53], searches: [example.com], options: [{name: ndots, value: "2"}]}
    readinessGates: [{conditionType: example.com/ready}]
    os: {name: linux}
    securityContext:
      runAsUser: 1000
      runAsGroup: 1000
      fsGroup: 1000
      fsGroupChangePolicy: OnRootMismatch
      supplementalGroups: [5]
      sysctls: [{name: net.core.somaxconn, value: "1024"}]
      seccompProfile: {type: RuntimeDefault}
    initContainers:
      - {name: init, image: busybox, command: ["true"]}
      - {name: proxy, image: proxy, restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
    containers:
      - name: web
        image: nginx
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: File
        ports: [{name: http, containerPort: 80, protocol: TCP}, {name: metrics, containerPort: 9090, hostPort: 9090}]
        env:
          - {name: MODE, value: fast}
          - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
          - {name: TOKEN, valueFrom: {secretKeyRef: {name: web, key: token}}}
          - {name: LEVEL, valueFrom: {configMapKeyRef: {name: web, key: level, optional: true}}}
          - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: "1"}}}
        envFrom: [{prefix: APP_, configMapRef: {name: web}}, {secretRef: {name: web}}]
        resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: "1", memory: 128Mi}}
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
        volumeMounts: [{name: config, mountPath: /etc/web, subPath: conf, mountPropagation: None}, {name: cache, mountPath: /cache}]
        livenessProbe: {httpGet: {path: /, port: http, scheme: HTTP, httpHeaders: [{name: Accept, value: text/plain}]}, periodSeconds: 5, successThreshold: 1}
        readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 1, timeoutSeconds: 2, failureThreshold: 3}
        lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
        securityContext: {allowPrivilegeEscalation: false, runAsUser: 1, procMount: Default, capabilities: {drop: [ALL]}, seccompProfile: {type: Localhost, localhostProfile: web.json}, appArmorProfile: {type: RuntimeDefault}}
    volumes:
      - {name: config, configMap: {name: web, defaultMode: 420, items: [{key: conf, path: conf, mode: 256}]}}
      - {name: cache, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
      - {name: keys, secret: {secretName: web}}
      - {name: data, persistentVolumeClaim: {claimName: data}}
      - {name: host, hostPath: {path: /var/log, type: Directory}}
      - {name: shared, nfs: {server: files.internal, path: /export}}
      - {name: store, csi: {driver: store.example.com}}
      - {name: info, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}, {path: cpu, resourceFieldRef: {containerName: web, resource: limits.cpu}}]}}
      - {name: all, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 3600}}, {configMap: {name: ca}}, {secret: {name: web}}]}}
      - {name: scratch, ephemeral: {volumeClaimTemplate: {metadata: {labels: {a: b}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
    nodeSelector: {kubernetes.io/os: linux}
    tolerations: [{key: dedicated, operator: Equal, value: web, effect: NoSchedule}, {operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}], matchFields: [{key: metadata.name, operator: NotIn, values: [old]}]}]}
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}]
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, namespaces: [shop], labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: {topologyKey: zone, namespaceSelector: {}}}]
accepted:
  - {metadata: {generateName: web-}}
  - {metadata.creationTimestamp: null, metadata.labels: null, status: {}}
  - {metadata.labels.empty: null}
  - {status: {phase: Nonsense, conditions: [{}]}}
  - {spec.containers.0.resources: {limits: {cpu: 0.5, memory: 1000000000}}}
  - {spec.containers.0.resources: {requests: {cpu: "1e-3", memory: " 1Gi"}}}
  - {spec.containers.0.resources: {requests: {example.com/gpu: 1}, limits: {example.com/gpu: "1"}}}
  - {spec.containers.0.resources: {requests: {cpu: "0.0009"}, limits: {cpu: "0.0001"}}}
  - {spec.containers.0.imagePullPolicy: "", spec.dnsPolicy: "", spec.restartPolicy: ""}
  - {spec.containers.0.env: [{name: A, value: x}, {name: A, value: z}, {name: a.b-c, value: null}]}
  - {spec.containers.0.env.0.name: "1st name"}
  - {spec.containers.0.env.1.valueFrom.fieldRef.fieldPath: "metadata.labels['app']"}
  - {spec.containers.0.ports: [{containerPort: 53}, {containerPort: 53}]}
  - {spec.containers.0.ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]}
  - {spec.containers.0.volumeMounts.0.mountPath: relative}
  - {spec.containers.0.lifecycle.preStop: {sleep: {seconds: 5}}}
  - {spec.containers.0.envFrom.0.configMapRef.name: web-}
  - {spec.volumes.1: {name: cache}}
  - {spec.imagePullSecrets: [{}]}
  - {spec.hostNetwork: true, spec.securityContext.sysctls: $delete}
  - {spec.dnsConfig.searches: [example.com.]}
  - {spec.tolerations: [{operator: Exists}]}
  - {spec.affinity: {nodeAffinity: {}, podAffinity: null}}
refused:
  - {metadata.name: Web}
  - {metadata: {}}
  - {metadata.namespace: Shop_1}
  - {metadata.labels.app: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  - {metadata.labels.version: 1.2+build}
  - {metadata.labels.version: 1.2}
  - {metadata.labels: {a/b/c: d}}
  - {metadata.annotations: {enabled: true}}
  - {metadata.annotations: {"not a key": x}}
  - {metadata.finalizers: [cleanup]}
  - {metadata.ownerReferences: [{apiVersion: v1, kind: Pod, name: other}]}
  - {metadata.lables: {a: b}}
  - {spec.containers: []}
  - {spec.containers: {name: web}}
  - {spec.containers.0.name: Web_1}
  - {spec.initContainers.0.name: web}
  - {spec.containers.0.image: $delete}
  - {spec.containers.0.image: "nginx "}
  - {spec.containers.0.imagePullPolicy: always}
  - {spec.containers.0.Image: nginx}
  - {spec.containers.0.args: [--port, 80]}
  - {spec.containers.0.command: sleep}
  - {spec.containers.0.ports.0.containerPort: "80"}
  - {spec.containers.0.ports.0.containerPort: 70000}
  - {spec.containers.0.ports.0.name: prometheus-metrics}
  - {spec.containers.0.ports.1.name: http}
  - {spec.containers.0.ports.0.protocol: HTTP}
  - {spec.containers.0.ports.0.hostPort: 9090}
  - {spec.containers.0.ports.0.hostPort: 8080, spec.hostNetwork: true, spec.securityContext.sysctls: $delete}
  - {spec.containers.0.env.0.value: 5}
  - {spec.containers.0.env.0.name: A=B}
  - {spec.containers.0.env.1.value: both}
  - {spec.containers.0.env.1.valueFrom.fieldRef.fieldPath: status.phase}
  - {spec.containers.0.env.2.valueFrom.secretKeyRef.key: $delete}
  - {spec.containers.0.env.2.valueFrom.secretKeyRef.name: ""}
  - {spec.containers.0.env.4.valueFrom.resourceFieldRef.resource: cpu}
  - {spec.containers.0.envFrom.0: {}}
  - {spec.containers.0.resources.limits.memory: 1GB}
  - {spec.containers.0.resources.limits.memory: ""}
  - {spec.containers.0.resources.limits.gpu: 1}
  - {spec.containers.0.resources.requests.cpu: 2}
  - {spec.containers.0.resources.requests.cpu: -1}
  - {spec.containers.0.resources: {requests: {example.com/gpu: 1}}}
  - {spec.containers.0.resources: {limits: {example.com/gpu: 0.5}}}
  - {spec.containers.0.volumeMounts.0.name: missing}
  - {spec.containers.0.volumeMounts.1.mountPath: /etc/web}
  - {spec.containers.0.volumeMounts.0.subPath: ../up}
  - {spec.containers.0.volumeMounts.0.mountPropagation: Bidirectional}
  - {spec.containers.0.livenessProbe: {periodSeconds: 5}}
  - {spec.containers.0.livenessProbe.tcpSocket: {port: 80}}
  - {spec.containers.0.livenessProbe.successThreshold: 2}
  - {spec.containers.0.livenessProbe.enabled: true}
  - {spec.containers.0.livenessProbe.httpGet.port: "8080"}
  - {spec.containers.0.lifecycle.preStop: {}}
  - {spec.containers.0.securityContext.privileged: true}
  - {spec.containers.0.securityContext.fsGroup: 1}
  - {spec.containers.0.securityContext.seccompProfile: {type: Localhost}}
  - {spec.initContainers.0.readinessProbe: {tcpSocket: {port: 80}}}
  - {spec.securityContext.runAsUser: -1}
  - {spec.volumes.2.name: cache}
  - {spec.volumes.2.name: my.keys}
  - {spec.volumes.2.emptyDir: {}}
  - {spec.volumes.2.secret: {name: web}}
  - {spec.volumes.0.configMap.defaultMode: 644}
  - {spec.volumes.0.configMap.items.0.path: /conf}
  - {spec.volumes.4.hostPath.type: Folder}
  - {spec.volumes.8.projected.sources.0.serviceAccountToken.expirationSeconds: 60}
  - {spec.dnsPolicy: None, spec.dnsConfig: $delete}
  - {spec.hostAliases.0.ip: db}
  - {spec.hostPID: true, spec.shareProcessNamespace: true}
  - {spec.nodeSelector.spot: true}
  - {spec.tolerations.0.operator: Exists}
  - {spec.tolerations.0.tolerationSeconds: 5}
  - {spec.topologySpreadConstraints.0.maxSkew: 0}
  - {spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.0.weight: 200}
  - {spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.topologyKey: ""}
  - {spec.hostNetwork: true}
  - {spec.containers.0.env.0: null}
  - {spec.os.name: windows}
  - {spec.containers.0.resources: {limits: {hugepages-2Mi: 3Mi, memory: 1Gi}}}
  - {spec.containers.0.env.4.valueFrom.resourceFieldRef.divisor: 7}
  - {metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: cheap}}
  - {metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: "+1"}}
  - {metadata.annotations: {kubernetes.io/config.mirror: x}}
  - {metadata.annotations: {scheduler.alpha.kubernetes.io/tolerations: all}}
  - {metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}
  - {metadata.annotations: {container.seccomp.security.alpha.kubernetes.io/init: default}}
  - {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/other: runtime/default}}
  - {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/web: unconfined}}
  - {spec.serviceAccountName: $delete, spec.serviceAccount: Web}
  - {spec.securityContext.windowsOptions: {}}
  - {spec.hostIPC: true, spec.securityContext.sysctls: [{name: kernel.shmmax, value: "1"}]}
  - {spec.containers.0.securityContext.capabilities.add: [CAP_SYS_ADMIN]}
  - {spec.containers.0.securityContext.procMount: Unmasked}
  - {spec.containers.0.securityContext.appArmorProfile: {type: Localhost}}
  - {spec.containers.0.lifecycle.preStop: {sleep: {seconds: 11}}}
  - {spec.containers.0.lifecycle.preStop.sleep: {seconds: 1}}
  - {spec.containers.0.env.1.valueFrom.fieldRef.fieldPath: "metadata.labels['a b']"}
  - {spec.containers.0.resources: {limits: {hugepages-2Mi: 4Mi}}}
  - {spec.containers.0.resources.limits: {requests.example.com/gpu: 1}}
  - {spec.containers.0.resizePolicy.0.restartPolicy: RestartContainer, spec.restartPolicy: Never}
  - {spec.containers.0.volumeDevices: [{name: keys, devicePath: /dev/a}]}
  - {spec.initContainers.1.restartPolicy: Never}
  - {spec.volumes.0.configMap.items.0.path: ..data}
  - {spec.volumes.3.persistentVolumeClaim.claimName: web-scratch}
  - {spec.volumes.7.downwardAPI.items.0.fieldRef.fieldPath: spec.host}
  - {spec.volumes.9.ephemeral.volumeClaimTemplate.metadata.name: scratch}
  - {spec.nodeName: one, spec.schedulingGates: [{name: quota}]}
  - {spec.topologySpreadConstraints.0.matchLabelKeys: [app]}
  - {spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.0.matchFields.0.operator: Gt}
  - {spec.hostNetwork: true, spec.securityContext.sysctls: $delete, spec.containers.0.ports: [{containerPort: 53}, {containerPort: 53}]}
---
object:
  apiVersion: v1
  kind: PodTemplate
  metadata: {name: recent}
  template:
    metadata: {labels: {app: web}, annotations: {controller.kubernetes.io/pod-deletion-cost: "-5", container.apparmor.security.beta.kubernetes.io/web: localhost/web}}
    spec:
      securityContext: {appArmorProfile: {type: Localhost, localhostProfile: web}, seLinuxChangePolicy: Recursive}
      schedulingGates: [{name: example.com/quota}]
      overhead: {cpu: 100m}
      resources: {requests: {cpu: 300m}, limits: {cpu: "1"}}
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      initContainers: [{name: init, image: a, resources: {requests: {cpu: 300m}}}]
      containers:
        - name: web
          image: a
          resources: {requests: {cpu: 200m}, limits: {cpu: "1", hugepages-2Mi: 4Mi}, claims: [{name: gpu, request: big}]}
          lifecycle: {preStop: {sleep: {seconds: 30}}}
          volumeMounts: [{name: all, mountPath: /all, readOnly: true, recursiveReadOnly: Enabled}]
          volumeDevices: [{name: disk, devicePath: /dev/disk}]
      volumes:
        - {name: all, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}}, {configMap: {name: a, items: [{key: a, path: b}]}}]}}
        - {name: disk, persistentVolumeClaim: {claimName: disk}}
        - {name: store, csi: {driver: Store.example.com, nodePublishSecretRef: {name: store}}}
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [hash]}]
      affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: [hash], mismatchLabelKeys: [tenant]}]}}
accepted:
  - {template.spec.topologySpreadConstraints.0.matchLabelKeys: [app]}
  - {template.spec.containers.0.restartPolicy: Never}
  - {template.spec.initContainers.0.restartPolicy: Never}
  - {template.spec.containers.0.lifecycle.preStop.sleep.seconds: 0}
  - {template.spec.containers.0.resources.claims: [{name: gpu, request: a}, {name: gpu, request: b}]}
  - {template.spec.hostUsers: false, template.spec.containers.0.volumeDevices: [], template.spec.containers.0.securityContext: {procMount: Unmasked}}
  - {template.spec.containers.0.securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [SYS_ADMIN]}}}
  - {template.spec.volumes.2: {name: store, image: {reference: a, pullPolicy: Sometimes}}}
  - {template.spec.volumes.2: {name: store, iscsi: {targetPortal: "192.0.2.1:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0}}}
  - {template.spec.volumes.2: {name: store, fc: {wwids: [a]}}}
  - {template.spec.volumes.2: {name: store, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed}}}
refused:
  - {template.spec.securityContext.appArmorProfile: {type: RuntimeDefault}}
  - {template.spec.securityContext.seLinuxChangePolicy: Always}
  - {template.spec.schedulingGates: [{name: a}, {name: a}]}
  - {template.spec.overhead: {gpu: 1}}
  - {template.spec.hostUsers: false}
  - {template.spec.hostUsers: false, template.spec.containers.0.volumeDevices: [], template.spec.hostPID: true}
  - {template.spec.resources.requests.cpu: 250m}
  - {template.spec.initContainers.0.restartPolicy: Always}
  - {template.spec.resources.limits.cpu: 500m}
  - {template.spec.resources.limits.ephemeral-storage: 1Gi}
  - {template.spec.resourceClaims.0.resourceClaimName: gpu}
  - {template.spec.containers.0.resources.claims: [{name: other}]}
  - {template.spec.containers.0.resources.claims: [{name: gpu}, {name: gpu, request: a}]}
  - {template.spec.containers.0.lifecycle.preStop.sleep.seconds: 31}
  - {template.spec.containers.0.volumeMounts.0.readOnly: false}
  - {template.spec.containers.0.volumeMounts.0.name: disk}
  - {template.spec.volumes.0.projected.sources.1.configMap.items.0.path: a}
  - {template.spec.volumes.2: {name: store, iscsi: {targetPortal: a, iqn: disk, lun: 0}}}
  - {template.spec.volumes.2: {name: store, fc: {targetWWNs: [a]}}}
  - {template.spec.volumes.2: {name: store, azureDisk: {diskName: a, diskURI: /subscriptions/a}}}
  - {template.spec.volumes.2: {name: store, awsElasticBlockStore: {volumeID: a, partition: 256}}}
  - {template.spec.volumes.2: {name: store, gitRepo: {repository: a, directory: ../a}}}
  - {template.spec.topologySpreadConstraints.0.labelSelector: $delete}
  - {template.spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.mismatchLabelKeys: [hash]}
---
object:
  apiVersion: v1
  kind: Pod
  metadata: {name: windows}
  spec:
    os: {name: windows}
    securityContext: {runAsNonRoot: true, windowsOptions: {runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: web}}
    containers: [{name: web, image: a, securityContext: {windowsOptions: {hostProcess: false}}}]
refused:
  - {spec.securityContext.fsGroup: 1}
  - {spec.shareProcessNamespace: false}
  - {spec.containers.0.securityContext.readOnlyRootFilesystem: true}
  - {spec.securityContext.windowsOptions.runAsUserName: 'a\b\c'}
  - {spec.securityContext.windowsOptions.hostProcess: true}
  - {spec.containers.0.securityContext.windowsOptions.hostProcess: true}
