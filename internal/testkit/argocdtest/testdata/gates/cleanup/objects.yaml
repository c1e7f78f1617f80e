apiVersion: v1
kind: ConfigMap
metadata: {name: cleanup}
data: {value: running}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: after-delete
  annotations: {argocd.argoproj.io/hook: PostDelete}
data: {value: ran}
