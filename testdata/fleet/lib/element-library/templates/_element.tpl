{{/* Renders the element's Namespace, and converters/<name>.yaml for each entry that is on. */}}
{{- define "element.render" -}}
{{- $key := .Chart.Name | replace "-" "_" | camelcase | untitle }}
{{- $element := index .Values.stack $key }}
{{- if $element.enabled }}
{{- $mode := ternary "warn" "enforce" (eq (toString (.Values.global).remediationAction) "inform") }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Chart.Name }}
  labels:
    owner: {{ .Values.owner }}
    pod-security.kubernetes.io/{{ $mode }}: baseline
{{- range $element.policies }}
{{- if dig .name .enabled ($element.toggles | default dict) }}
---
{{ tpl ($.Files.Get (printf "converters/%s.yaml" .name)) (dict "Config" $element.config "Values" $.Values "Template" $.Template) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Gives a registry's replacement, or the registry itself. */}}
{{- define "element.source" -}}
{{ dig "catalogSources" .Config.source .Config.source (.Values.global | default dict) }}
{{- end }}
