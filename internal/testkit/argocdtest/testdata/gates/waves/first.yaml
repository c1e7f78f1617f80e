apiVersion: v1
kind: ConfigMap
metadata: {name: first-wave, namespace: work}
data: {value: old, needsApproval: "false"}
