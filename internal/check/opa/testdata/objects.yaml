apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {team: retail}}
spec:
  replicas: 3
  template:
    spec:
      containers:
        - {name: app, image: "example.com/web:1.2", ports: [{containerPort: 8080}]}
        - {name: proxy, image: "nginx:latest", securityContext: {privileged: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: legacy, annotations: {note: "naïve \"quoted\" <text>"}}
spec:
  replicas: 1
  paused: yes
  template:
    spec:
      containers:
        - {name: app, image: busybox, resources: null}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {type: LoadBalancer, ports: [{port: 80}, {port: 443}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  app.yaml: "debug: true\n"
  app.json: '{"level": "trace"}'
  broken.yaml: "a: ["
---
apiVersion: example.com/v1
kind: Quota
metadata: {name: large}
spec: {bytes: 10000000, ratio: 0.25, exact: 9007199254740993}
