apiVersion: v2
name: middle
version: 1.0.0
