description = <<-EOT
  Cilium: networking and network policy, with eBPF.

  Hubble's certificates are made by a CronJob in the cluster, so that none is written to git.
  Argo CD's chart already leaves CiliumIdentity objects untracked.
EOT
exclusive = "CNI"

option "ipam_mode" {
  description = "How Pods get their addresses. With `eni`, the chart's ENI support is turned on too."
  type        = string
  default     = "cluster-pool"
  allowed     = ["cluster-pool", "kubernetes", "eni"]
}

option "pod_cidrs" {
  description = "The IPv4 ranges that each node's Pod range is allocated from, in the mode `cluster-pool`."
  type        = list(string)
  default     = ["10.0.0.0/8"]

  validation {
    condition     = !contains([for cidr in option.pod_cidrs : can(regex("^[0-9]{1,3}(\\.[0-9]{1,3}){3}/[0-9]{1,2}$", cidr))], false)
    error_message = "write IPv4 ranges such as 10.0.0.0/8."
  }
}

option "pod_cidrs_v6" {
  description = "The same for IPv6, with `enable_ipv6`."
  type        = list(string)
  default     = ["fd00::/104"]

  validation {
    condition     = !contains([for cidr in option.pod_cidrs_v6 : can(regex("^[0-9a-fA-F]*:[0-9a-fA-F:]+/[0-9]{1,3}$", cidr))], false)
    error_message = "write IPv6 ranges such as fd00::/104."
  }
}

option "enable_ipv4" {
  description = "If true, Pods get IPv4 addresses."
  type        = bool
  default     = true

  validation {
    condition     = option.enable_ipv4 || option.enable_ipv6
    error_message = "Pods need an address, so turn on enable_ipv6."
  }
}

option "enable_ipv6" {
  description = "If true, Pods get IPv6 addresses."
  type        = bool
  default     = false
}

option "policy_enforcement_mode" {
  description = "Which Pods deny traffic by default: those that a policy selects, all, or none."
  type        = string
  default     = "default"
  allowed     = ["default", "always", "never"]
}

option "policy_audit_mode" {
  description = "If true, traffic that a policy denies is logged instead of blocked."
  type        = bool
  default     = false
}

application {
  namespace    = "kube-system"
  in_bootstrap = true

  helm {
    repository = "https://helm.cilium.io"
    chart      = "cilium"
    version    = "1.20.0"

    values = {
      ipam = {
        mode = option.ipam_mode
        operator = {
          clusterPoolIPv4PodCIDRList = option.pod_cidrs
          clusterPoolIPv6PodCIDRList = option.pod_cidrs_v6
        }
      }
      eni                   = { enabled = option.ipam_mode == "eni" }
      ipv4                  = { enabled = option.enable_ipv4 }
      ipv6                  = { enabled = option.enable_ipv6 }
      policyEnforcementMode = option.policy_enforcement_mode
      policyAuditMode       = option.policy_audit_mode
      hubble                = { tls = { auto = { method = "cronJob" } } }
    }
  }
}
