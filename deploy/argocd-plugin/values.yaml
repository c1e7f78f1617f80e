# Values for the argo-cd chart that add Sluice as a sidecar of the repo server. See docs/plugin.md.
repoServer:
  extraContainers:
    - name: sluice
      # An image built from Sluice's Dockerfile.
      image: registry.example.com/sluice:VERSION
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - {name: HOME, value: /tmp}
        - {name: SLUICE_CACHE_DIR, value: /tmp/sluice-cache}
        - {name: SLUICE_LOG_LEVEL, value: info}
      securityContext:
        runAsNonRoot: true
        # This must be the repo server's user, because the two share a socket.
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        # Don't share the repo server's /tmp, which contains a clone of every repository.
        - {name: sluice-tmp, mountPath: /tmp}
  volumes:
    - {name: sluice-tmp, emptyDir: {}}
