//go:build linux

package main

const policy = `package main

deny contains "too many replicas" if input.spec.replicas > 50

deny contains sprintf("%s has no memory limit", [container.name]) if {
	some container in input.spec.template.spec.containers
	not container.resources.limits.memory
}
`

const elementDefaults = `    enabled: false
    config:
      registry: images.example.com
      tag: "1.0.0"
      host: example.com
      replicas: 1
      resources:
        requests: {cpu: 100m, memory: 64Mi}
        limits: {memory: 128Mi}
      settings: {level: info, timeout: 30s, retries: "3"}
`

const librarySchema = `{
  "type": "object",
  "properties": {"global": {"type": "object"}},
  "additionalProperties": {
    "type": "object",
    "additionalProperties": false,
    "properties": {
      "enabled": {"type": "boolean"},
      "config": {
        "type": "object",
        "properties": {
          "registry": {"type": "string"}, "tag": {"type": "string"}, "host": {"type": "string"},
          "replicas": {"type": "integer", "minimum": 0}, "resources": {"type": "object"}, "settings": {"type": "object"}
        }
      }
    }
  }
}
`

const libraryTemplates = `{{- define "lib.labels" -}}
app.kubernetes.io/name: {{ .root.Chart.Name }}
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "lib.metadata" -}}
metadata:
  name: {{ .root.Release.Name }}-{{ .name }}
  labels:
    owner: {{ .root.Values.owner }}
    {{- include "lib.labels" . | nindent 4 }}
{{- end }}

{{- define "lib.component" }}
{{- $element := index .root.Values.stack .root.Chart.Name }}
{{- if $element.enabled }}
{{- $config := $element.config }}
apiVersion: v1
kind: ServiceAccount
{{ include "lib.metadata" . }}
---
apiVersion: v1
kind: ConfigMap
{{ include "lib.metadata" . }}
data:
  cluster: {{ .root.Values.selectedName }}
  host: {{ $config.host }}
  {{- range $key, $value := $config.settings }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
---
apiVersion: v1
kind: Service
{{ include "lib.metadata" . }}
spec:
  selector:
    {{- include "lib.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
{{ include "lib.metadata" . }}
spec:
  replicas: {{ $config.replicas }}
  selector:
    matchLabels:
      {{- include "lib.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lib.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .root.Release.Name }}-{{ .name }}
      containers:
        - name: main
          image: {{ $config.registry }}/{{ .root.Chart.Name }}:{{ $config.tag }}
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - configMapRef: {name: {{ .root.Release.Name }}-{{ .name }}}
          resources:
            {{- toYaml $config.resources | nindent 12 }}
{{- end }}
{{- end }}
`

const crdHead = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind%[1]ds.%[2]s.example.com
  labels:
    owner: {{ .Values.owner }}
spec:
  group: %[2]s.example.com
  scope: Namespaced
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
`

const instance = `apiVersion: %s.example.com/v1
kind: Kind0
metadata:
  name: {{ .Release.Name }}
spec:
  section0: {field0: {{ .Values.selectedName }}}
`
