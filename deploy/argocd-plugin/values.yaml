# Values for the argo-cd chart, which put Sluice beside the repo server. See docs/plugin.md.
repoServer:
  extraContainers:
    - name: sluice
      # An image that was built from the Dockerfile.
      image: registry.example.com/sluice:VERSION
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - {name: HOME, value: /tmp}
        - {name: SLUICE_CACHE_DIR, value: /tmp/sluice-cache}
        - {name: SLUICE_LOG_LEVEL, value: info}
      securityContext:
        runAsNonRoot: true
        # The repo server's user, since the two share a socket.
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        # Not the repo server's own /tmp, which has every repository's clone.
        - {name: sluice-tmp, mountPath: /tmp}
  volumes:
    - {name: sluice-tmp, emptyDir: {}}
