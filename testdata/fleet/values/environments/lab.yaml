global:
  # Pod Security warns here, where elsewhere it refuses.
  remediationAction: inform
stack:
  web:
    enabled: true
