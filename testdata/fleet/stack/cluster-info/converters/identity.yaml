# All of these are injected values.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-info
data:
  name: {{ quote .Values.selectedName }}
  managedCluster: {{ first .Values.selector.matchExpressions.name.values | quote }}
  {{- range $key, $value := pick .Values "selectedId" "channel" "version" }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
