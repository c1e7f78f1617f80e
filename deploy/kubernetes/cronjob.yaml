# Renders the whole fleet again each night, and pushes any manifests that have changed.
# Set the image and the repository in kustomization.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: sluice
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: sluice
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: sluice-workers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sluice
  namespace: sluice
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # Exit status 1 means that a check failed, so a retry would fail too.
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        spec:
          serviceAccountName: sluice
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - name: clone
              image: sluice
              command: [git, clone, --depth=1, --, $(REPOSITORY), /tmp/fleet]
              envFrom:
                - configMapRef: {name: sluice}
              env:
                - {name: HOME, value: /home/sluice}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: credentials, mountPath: /home/sluice, readOnly: true}
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          containers:
            - name: sluice
              image: sluice
              command: [sluice, -C, /tmp/fleet, run, --push, --no-cache, --runtime, kubernetes, --jobs, $(JOBS)]
              envFrom:
                - configMapRef: {name: sluice}
              env:
                - {name: HOME, value: /home/sluice}
                - {name: SLUICE_CACHE_DIR, value: /tmp/cache}
                - {name: SLUICE_KUBE_NAMESPACE, value: sluice-workers}
                # kustomization.yaml keeps this equal to the image above.
                - {name: SLUICE_IMAGE, value: sluice}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: credentials, mountPath: /home/sluice, readOnly: true}
              resources:
                requests: {cpu: 250m, memory: 512Mi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: tmp
              emptyDir: {}
            # Each key of the Secret is a file in the home folder, such as .netrc or .gitconfig.
            - name: credentials
              secret: {secretName: sluice-git, optional: true}
