# The release image has this file at /home/argocd/cmp-server/config/plugin.yaml.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: sluice
spec:
  # Applications refer to the plugin as sluice-v1.
  version: v1
  discover:
    find:
      command: [sluice, plugin, discover]
  generate:
    command: [sluice, plugin, generate]
  parameters:
    static:
      - name: application
        title: Application
        tooltip: One of the repository's Applications, as "sluice list" names it, to render in place of files.
      - name: cluster
        title: Cluster
        tooltip: The name that the repository has for the destination.
  # The scripts of exec tasks must stay executable. They run only if SLUICE_PLUGIN_EXEC allows it.
  preserveFileMode: true
