description = <<-EOT
  Flannel: a plain overlay network for Pods.

  It creates its own Namespace, labelled to admit privileged Pods, unless it is put in kube-system.
EOT
exclusive = "CNI"

option "pod_cidr" {
  description = "The IPv4 range of Pods. Empty turns IPv4 off."
  type        = string
  default     = "10.244.0.0/16"

  validation {
    condition     = option.pod_cidr == "" ? option.pod_cidr_v6 != "" : can(regex("^[0-9]{1,3}(\\.[0-9]{1,3}){3}/[0-9]{1,2}$", option.pod_cidr))
    error_message = "write an IPv4 range such as 10.244.0.0/16. It may be empty only beside pod_cidr_v6."
  }
}

option "pod_cidr_v6" {
  description = "The IPv6 range of Pods. Empty turns IPv6 off."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^([0-9a-fA-F]*:[0-9a-fA-F:]+/[0-9]{1,3})?$", option.pod_cidr_v6))
    error_message = "write an IPv6 range such as fd00::/56."
  }
}

option "backend" {
  description = "How packets travel between nodes."
  type        = string
  default     = "vxlan"
  allowed     = ["vxlan", "host-gw", "wireguard", "udp"]
}

option "backend_port" {
  description = "The backend's UDP port, or 0 for its usual one. `host-gw` has none."
  type        = number
  default     = 0

  validation {
    condition     = option.backend_port >= 0 && option.backend_port <= 65535 && floor(option.backend_port) == option.backend_port
    error_message = "write a whole number from 0 to 65535."
  }
}

application {
  namespace    = "kube-flannel"
  in_bootstrap = true

  helm {
    repository = "https://flannel-io.github.io/flannel"
    chart      = "flannel"
    version    = "v0.28.9"

    values = {
      podCidr   = option.pod_cidr
      podCidrv6 = option.pod_cidr_v6
      flannel   = { backend = option.backend, backendPort = option.backend_port }
    }
  }

  # This Application must never be able to prune the kube-system Namespace.
  resources = application.namespace == "kube-system" ? null : {
    v1 = {
      Namespace = {
        (application.namespace) = {
          metadata = {
            labels      = { "pod-security.kubernetes.io/enforce" = "privileged" }
            annotations = { "argocd.argoproj.io/sync-options" = "Prune=false,Delete=false" }
          }
        }
      }
    }
  }
}
