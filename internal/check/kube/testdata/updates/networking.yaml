object:
  apiVersion: v1
  kind: Service
  spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
update:
  - {spec.selector.app: shop, spec.ports.0.port: 8080}
  - {spec.type: NodePort}
  - {spec.type: LoadBalancer, spec.loadBalancerClass: example.com/lb}
  - {spec.type: ExternalName, spec.externalName: example.com}
  - {spec.clusterIP: ""}
  - {spec.ipFamilies: [IPv4], spec.ipFamilyPolicy: PreferDualStack}
  - {$both: {spec.clusterIP: None}, spec.clusterIP: $delete}
  - {$both: {spec.clusterIP: None}, spec.clusterIP: $delete, spec.type: ExternalName, spec.externalName: example.com}
  - {$both: {spec.clusterIP: 10.96.$HIGH.$LOW}, spec.clusterIP: $delete}
  - {$both: {spec.type: ExternalName, spec.externalName: example.com}, spec.type: $delete, spec.externalName: $delete, spec.clusterIP: None}
  - {$both: {spec.type: NodePort}, spec.type: ClusterIP}
  - {$both: {spec.type: LoadBalancer, spec.externalTrafficPolicy: Local}, spec.type: $delete, spec.externalTrafficPolicy: $delete}
  - {$both: {spec.type: LoadBalancer, spec.loadBalancerClass: example.com/lb}, spec.type: NodePort, spec.loadBalancerClass: $delete}
  - {$both: {spec.sessionAffinity: ClientIP}, spec.sessionAffinity: None}
  - {$sync: Replace=true, spec.ports.0.port: 8080}
  - {$sync: Replace=true, $both: {spec.clusterIP: None}, spec.clusterIP: $delete}
  - {$sync: ServerSideApply=true, $both: {spec.type: LoadBalancer}, spec.type: ClusterIP}
replace:
  - {$sync: Force=true, spec.clusterIP: None}
refused:
  - {spec.clusterIP: None}
  - {$both: {spec.clusterIP: None}, spec.clusterIP: 10.96.$HIGH.$LOW}
  - {$both: {spec.clusterIP: 10.96.$HIGH.$LOW}, spec.clusterIP: 10.96.0.99}
  - {$both: {spec.clusterIP: None}, spec.clusterIP: $delete, spec.type: NodePort}
  - {$both: {spec.clusterIP: None}, spec.clusterIP: $delete, spec.type: LoadBalancer}
  - {$both: {spec.type: LoadBalancer}, spec.loadBalancerClass: example.com/lb}
  - {$both: {spec.type: LoadBalancer, spec.loadBalancerClass: example.com/lb}, spec.loadBalancerClass: example.com/other}
  - {$both: {spec.type: LoadBalancer, spec.loadBalancerClass: example.com/lb}, spec.loadBalancerClass: $delete}
  - {$sync: ServerSideApply=true, spec.clusterIP: None}
  - {$sync: Replace=true, spec.clusterIP: None}
missed:
  # This may be the address that the Service was given.
  - {spec.clusterIP: 10.96.0.98}
---
object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
update:
  - {endpoints.0.addresses: [192.0.2.2]}
refused:
  - {addressType: IPv6, endpoints.0.addresses: ["2001:db8::1"]}
---
object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/one}}
update:
  - {spec.parameters: {kind: Config, name: one}}
refused:
  - {spec.controller: example.com/two}
---
object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: one, defaultBackend: {service: {name: web, port: {number: 80}}}}}
update:
  - {spec.ingressClassName: two, spec.defaultBackend.service.port: {name: http}}
---
object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [10.200.0.0/24]}}
update:
  - {spec.cidrs: [10.200.0.0/24, "2001:db8::/112"]}
refused:
  - {spec.cidrs: [10.200.0.0/23]}
---
object: {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 10.201.$HIGH.$LOW}, spec: {parentRef: {resource: services, name: one}}}
refused:
  - {spec.parentRef.name: two}
