description = "NFS CSI driver: persistent volumes as folders of an NFS share."

option "driver_name" {
  description = "The name by which the cluster knows the driver."
  type        = string
  default     = "nfs.csi.k8s.io"
}

option "storage_class" {
  description = "A StorageClass for one share."

  option "enable" {
    description = "If true, a StorageClass is created."
    type        = bool
    default     = false
  }

  option "name" {
    description = "The name of the class."
    type        = string
    default     = "nfs-csi"
  }

  option "server" {
    description = "The address of the NFS server. It is required with `enable`."
    type        = string
    default     = null

    validation {
      condition     = !option.storage_class.enable || coalesce(option.storage_class.server, "") != ""
      error_message = "a StorageClass needs the address of its server."
    }
  }

  option "share" {
    description = "The path that the server exports. It is required with `enable`."
    type        = string
    default     = null

    validation {
      condition     = !option.storage_class.enable || coalesce(option.storage_class.share, "") != ""
      error_message = "a StorageClass needs the path of its share."
    }
  }

  option "reclaim_policy" {
    description = "What becomes of a volume when its claim is deleted."
    type        = string
    default     = "Delete"
    allowed     = ["Delete", "Retain"]
  }

  option "volume_binding_mode" {
    description = "When a volume is created: immediately, or when a Pod first needs it."
    type        = string
    default     = "Immediate"
    allowed     = ["Immediate", "WaitForFirstConsumer"]
  }

  option "mount_options" {
    description = "Options for mounting the share, such as `nfsvers=4.1`."
    type        = list(string)
    default     = []
  }
}

locals {
  class = option.storage_class
}

application {
  namespace = "kube-system"

  helm {
    repository = "https://raw.githubusercontent.com/kubernetes-csi/csi-driver-nfs/master/charts"
    chart      = "csi-driver-nfs"
    version    = "4.13.4"
    values     = { driver = { name = option.driver_name } }
  }

  resources = !local.class.enable ? null : {
    "storage.k8s.io/v1" = {
      StorageClass = {
        (local.class.name) = {
          provisioner       = option.driver_name
          parameters        = { server = local.class.server, share = local.class.share }
          reclaimPolicy     = local.class.reclaim_policy
          volumeBindingMode = local.class.volume_binding_mode
          mountOptions      = length(local.class.mount_options) > 0 ? local.class.mount_options : null
        }
      }
    }
  }
}
