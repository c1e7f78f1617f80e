stack:
  networkBaseline:
    enabled: false
    policies:
      - {name: trusted-ranges, enabled: true}
    config:
      trustedRanges: [10.0.0.0/8]
