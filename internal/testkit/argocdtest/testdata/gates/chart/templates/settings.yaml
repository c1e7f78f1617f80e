apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  value: "{{ .Values.value }} from first template"
  needsApproval: "{{ .Values.needsApproval }}"
