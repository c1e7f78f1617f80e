stack:
  web:
    enabled: false
