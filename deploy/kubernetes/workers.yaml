# Where the workers of `sluice --runtime kubernetes` run. Keep nothing else in this namespace:
# whoever may start a Job in it can read its Secrets and enter its Pods.
apiVersion: v1
kind: Namespace
metadata:
  name: sluice-workers
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Bind this to whoever runs Sluice. Workers have no credentials.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: sluice-workers
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
# Work comes and goes through the kubelet, so a worker needs no traffic of its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: no-network
  namespace: sluice-workers
spec:
  podSelector:
    matchExpressions:
      - {key: sluice.run/network, operator: NotIn, values: ["true"]}
  policyTypes: [Ingress, Egress]
