description = <<-EOT
  Argo CD: syncs the cluster with git.

  The app-of-apps uses this module's namespace. A list in `values` replaces the list that the module sets, so setting `extraContainers`, `volumes` or `extraHosts` there overrides the options below.
EOT

option "ingress" {
  description = "An Ingress for the web interface and the API."

  option "enable" {
    description = "If true, an Ingress is created."
    type        = bool
    default     = false
  }

  option "hosts" {
    description = "The Ingress's host names. Argo CD also uses the first as its own address."
    type        = list(string)
    default     = []
  }

  option "ingress_class" {
    description = "The ingress class. If empty, the cluster's default class is used."
    type        = string
    default     = ""
  }
}

option "plugin" {
  description = "Sluice as a config management plugin, in a sidecar of the repo server. You don't need it to sync the rendered branch."

  option "enable" {
    description = "If true, the sidecar is added."
    type        = bool
    default     = false
  }

  option "image" {
    description = "An image built from Sluice's Dockerfile. It is required with `enable`."
    type        = string
    default     = null

    validation {
      condition     = !option.plugin.enable || coalesce(option.plugin.image, "") != ""
      error_message = "the sidecar needs an image."
    }
  }
}

locals {
  hosts = option.ingress.hosts

  ingress = { server = { ingress = { enabled = option.ingress.enable, ingressClassName = option.ingress.ingress_class } } }

  names = length(local.hosts) == 0 ? null : {
    global = { domain = local.hosts[0] }
    server = {
      ingress = {
        hostname   = local.hosts[0]
        extraHosts = [for i, host in local.hosts : { name = host, path = "/" } if i > 0]
      }
    }
  }

  sidecar = !option.plugin.enable ? null : {
    repoServer = {
      extraContainers = [{
        name    = "sluice"
        image   = option.plugin.image
        command = ["/var/run/argocd/argocd-cmp-server"]
        env = [
          { name = "HOME", value = "/tmp" },
          { name = "SLUICE_CACHE_DIR", value = "/tmp/sluice-cache" },
          { name = "SLUICE_LOG_LEVEL", value = "info" },
        ]
        securityContext = {
          runAsNonRoot             = true
          runAsUser                = 999
          readOnlyRootFilesystem   = true
          allowPrivilegeEscalation = false
          capabilities             = { drop = ["ALL"] }
          seccompProfile           = { type = "RuntimeDefault" }
        }
        volumeMounts = [
          { name = "var-files", mountPath = "/var/run/argocd" },
          { name = "plugins", mountPath = "/home/argocd/cmp-server/plugins" },
          { name = "sluice-tmp", mountPath = "/tmp" },
        ]
      }]
      volumes = [{ name = "sluice-tmp", emptyDir = {} }]
    }
  }
}

application {
  namespace    = "argocd"
  in_bootstrap = true

  # Argo CD's CRDs are too large for a client-side apply.
  sync_options = ["CreateNamespace=true", "ServerSideApply=true"]

  helm {
    repository = "https://argoproj.github.io/argo-helm"
    chart      = "argo-cd"
    version    = "10.1.1"
    values     = deepmerge(local.ingress, local.names, local.sidecar)
  }
}
