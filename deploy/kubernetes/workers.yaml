# The namespace for the workers of `sluice --runtime kubernetes`. Keep nothing else in it:
# anyone who can start a Job here can read its Secrets and exec into its Pods.
apiVersion: v1
kind: Namespace
metadata:
  name: sluice-workers
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Bind this Role to the account that runs Sluice. Workers have no credentials.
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
# Sluice talks to workers through the kubelet (exec), so they need no network traffic.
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
