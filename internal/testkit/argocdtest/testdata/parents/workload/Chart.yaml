apiVersion: v2
name: workload
version: 1.0.0
