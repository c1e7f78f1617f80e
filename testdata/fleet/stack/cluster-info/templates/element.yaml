{{ include "element.render" . }}
