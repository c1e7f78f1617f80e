apiVersion: v2
name: web
version: 1.0.0
dependencies:
  - name: element-library
    alias: stack
    version: ^1.0.0
    repository: file://../../lib/element-library
