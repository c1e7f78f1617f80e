apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trusted-ranges
spec:
  podSelector: {}
  ingress:
    - from:
        {{- range .Config.trustedRanges }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
