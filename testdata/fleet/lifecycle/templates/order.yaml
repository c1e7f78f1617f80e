{{- if eq .Values.state "present" }}
{{- $cluster := trimPrefix "lifecycle-" .Release.Name }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $cluster }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-order
  namespace: {{ $cluster }}
data:
  hub: {{ quote .Values.hub }}
  version: {{ quote .Values.version }}
  install.yaml: {{ toYaml .Values.install | quote }}
{{- end }}
