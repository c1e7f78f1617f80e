object:
  apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec:
    type: ClusterIP
    selector: {app: web}
    sessionAffinity: ClientIP
    sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
    internalTrafficPolicy: Cluster
    ipFamilyPolicy: SingleStack
    ipFamilies: [IPv4]
    ports: [{name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: http}, {name: metrics, port: 9090, targetPort: 9090}]
accepted:
  - {spec: {clusterIP: None}}
  - {spec: {clusterIPs: [None], clusterIP: None}}
  - {spec: {type: ExternalName, externalName: db.example.com.}}
  - {spec.clusterIP: "", spec.type: "", spec.ports.0.nodePort: null, spec.ports.0.targetPort: ""}
  - {spec.ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
  - {spec.ports.0.name: a-name-longer-than-fifteen}
  - {spec.externalIPs: [192.0.2.1], spec.externalTrafficPolicy: Local}
  - {spec.sessionAffinity: None, spec.sessionAffinityConfig.clientIP.timeoutSeconds: 0}
  - {status: {loadBalancer: {}}}
refused:
  - {metadata.name: foo_bar}
  - {metadata.name: 1web}
  - {metadata.name: web.shop}
  - {spec.type: Headless}
  - {spec.ports: []}
  - {spec.ports.0.name: $delete}
  - {spec.ports.1.name: http}
  - {spec.ports.1.port: 80}
  - {spec.ports.0.port: http}
  - {spec.ports.0.port: $delete}
  - {spec.ports.0.targetPort: "8080"}
  - {spec.ports.0.nodePort: 30080}
  - {spec.selector: {matchLabels: {app: web}}}
  - {spec.clusterIP: none}
  - {spec.clusterIP: None, spec.type: LoadBalancer}
  - {spec.externalTrafficPolicy: Local}
  - {spec.externalIPs: [127.0.0.1]}
  - {spec.loadBalancerSourceRanges: [192.0.2.0/24]}
  - {spec: {type: ExternalName}}
missed:
  - {spec.clusterIP: 192.0.2.1}
  - {spec.ipFamilies: [IPv6]}
---
object:
  apiVersion: v1
  kind: Service
  metadata: {name: edge}
  spec:
    type: LoadBalancer
    externalTrafficPolicy: Local
    loadBalancerClass: example.com/fast
    loadBalancerSourceRanges: [" 192.0.2.0/24"]
    allocateLoadBalancerNodePorts: true
    ports: [{port: 443, nodePort: 30443}]
refused:
  - {spec.loadBalancerSourceRanges: [192.0.2.1]}
  - {spec.type: NodePort}
---
object:
  apiVersion: v1
  kind: Endpoints
  metadata: {name: db}
  subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: sql, port: 5432, protocol: TCP}]}]
refused:
  - {subsets.0.addresses.0.ip: db.example.com}
  - {subsets.0.addresses: []}
---
object:
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: db}
  addressType: IPv4
  endpoints: [{addresses: [192.0.2.1]}]
  ports: [{name: sql, port: 5432, protocol: TCP}]
accepted:
  - {endpoints: null, ports: null}
refused:
  - {addressType: IP}
  - {endpoints.0.addresses: [db]}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec:
    ingressClassName: nginx
    defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: site}}
    tls: [{hosts: [shop.example.com], secretName: shop}]
    rules:
      - host: shop.example.com
        http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
accepted:
  - {spec.rules.0.host: "*.example.com", spec.tls: [{}]}
  - {spec.rules.0.http.paths.0.pathType: ImplementationSpecific, spec.rules.0.http.paths.0.path: $delete}
  - {spec.rules: [{host: null}]}
  - {metadata.annotations: {kubernetes.io/ingress.class: nginx}}
refused:
  - {apiVersion: networking.k8s.io/v1beta1}
  - {spec: {}}
  - {spec.rules.0.host: 192.0.2.1}
  - {spec.rules.0.host: "https://shop.example.com"}
  - {spec.rules.0.http.paths.0.pathType: $delete}
  - {spec.rules.0.http.paths.0.path: api}
  - {spec.rules.0.http.paths.0.backend: {serviceName: web, servicePort: 80}}
  - {spec.rules.0.http.paths.0.backend.service.port: 80}
  - {spec.rules.0.http.paths.0.backend.service.port.name: http}
  - {spec.tls.0.hosts: [""]}
  - {metadata.annotations: {kubernetes.io/ingress.class: traefik}}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: nginx}
  spec: {controller: example.com/nginx, parameters: {apiGroup: example.com, kind: Settings, name: main, scope: Namespace, namespace: edge}}
accepted:
  - {metadata.namespace: Ignored_Here}
refused:
  - {spec.controller: nginx}
  - {spec.parameters.namespace: $delete}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: web}
  spec:
    podSelector: {matchLabels: {app: web}}
    policyTypes: [Ingress, Egress]
    ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: edge}}}], ports: [{port: http, protocol: TCP}]}]
    egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 8000, endPort: 8100}]}]
accepted:
  - {spec: {}}
  - {spec.ingress: [{}], spec.podSelector: null}
refused:
  - {spec.policyTypes: [Inbound]}
  - {spec.ingress.0.from: [{}]}
  - {spec.ingress.0.ports.0.endPort: 90}
  - {spec.egress.0.to.0.ipBlock.cidr: 10.0.0.0}
  - {spec.egress.0.to.0.ipBlock.except: [192.0.2.0/24]}
  - {spec.egress.0.to.0.podSelector: {}}
  - {spec.egress.0.ports.0.endPort: 7000}
---
object:
  apiVersion: v1
  kind: Service
  metadata: {name: headless}
  spec: {clusterIP: None, clusterIPs: [None], ipFamilyPolicy: PreferDualStack, trafficDistribution: PreferClose}
accepted:
  - {spec.ipFamilyPolicy: $delete, spec.ipFamilies: [IPv4, IPv6]}
  - {metadata.annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Auto}}
  - {metadata.annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, 10.0.0.0/8"}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
refused:
  - {spec.ipFamilyPolicy: SingleStack, spec.ipFamilies: [IPv4, IPv6]}
  - {spec.clusterIP: $delete, spec.ports: [{port: 80}]}
  - {spec.clusterIPs: [None, 10.0.0.9]}
  - {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9, 10.0.0.8], ipFamilyPolicy: PreferDualStack}}
  - {spec: {ports: [{port: 80}], clusterIP: 10.0.0.9, ipFamilies: [IPv6]}}
  - {spec: {type: ExternalName, externalName: example.com, ipFamilyPolicy: SingleStack}}
  - {spec.trafficDistribution: Nearest}
  - {metadata.annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Disabled}}
  - {metadata.annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}}
  - {metadata.annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: office}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
---
object:
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: six}
  addressType: IPv6
  endpoints: [{addresses: ["2001:db8::1"], hostname: one, nodeName: node.example.com, hints: {forZones: [{name: a}]}}]
  ports: [{port: 80, appProtocol: kubernetes.io/h2c}]
accepted:
  - {addressType: FQDN, endpoints.0.addresses: [db.example.com]}
refused:
  - {addressType: IPv4}
  - {addressType: FQDN, endpoints.0.addresses: [db]}
  - {endpoints.0.hostname: a.b}
  - {endpoints.0.hints.forZones: [{name: a}, {name: a}]}
  - {ports: [{port: 80}, {port: 81}]}
---
object: {apiVersion: v1, kind: Endpoints, metadata: {name: named}, subsets: [{addresses: [{ip: 192.0.2.1, hostname: one, nodeName: one}], ports: [{port: 80, appProtocol: http}]}]}
refused:
  - {subsets.0.addresses.0.hostname: a.b}
---
object:
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: bucket}
  spec: {rules: [{http: {paths: [{path: /a., pathType: Exact, backend: {resource: {apiGroup: example.com, kind: Bucket, name: files}}}]}}]}
refused:
  - {spec.rules.0.http.paths.0.path: /a/..}
  - {spec.rules.0.http.paths.0.backend.resource.apiGroup: example.com/v1}
---
object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: more}, spec: {cidrs: [10.96.0.0/24, "2001:db8::/112"]}}
refused:
  - {spec.cidrs.1: 10.97.0.0/24}
