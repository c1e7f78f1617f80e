variable "branch" {
  description = "The branch that manifests are published to."
  type        = string
  default     = "rendered"
}

variable "repo_url" {
  description = "The URL by which Argo CD knows this repository. Default: origin's."
  type        = string
}

variable "source_branch" {
  description = "The branch that holds the sources. Default: origin's default branch, else main or master."
  type        = string
}

variable "kube_version" {
  description = "The Kubernetes version of clusters that have no other."
  type        = string
  default     = "1.34.0"

  validation {
    condition     = can(regex("^v?1\\.[0-9]{2,}($|[.+-])", var.kube_version))
    error_message = "write a version such as 1.34.0."
  }
}

variable "api_versions" {
  description = "APIs that every cluster serves, besides those of Kubernetes and those that its Applications install."
  type        = list(string)
  default     = []
}

variable "absent_api_versions" {
  description = "APIs that no cluster serves unless it lists or installs them. \"*\" stands for all."
  type        = list(string)
  default     = []
}

variable "argocd_version" {
  description = "The version of Argo CD whose results to match."
  type        = string
  default     = "3.4"

  validation {
    condition     = can(regex("^v?[3-9]\\.[0-9]{1,3}(\\.[0-9]+)?$", var.argocd_version))
    error_message = "write a version from 3.0 on, such as \"3.4\"."
  }
}

variable "helm_version" {
  description = "The major version of Helm to render with. Default: the one that argocd_version has."
  type        = number
  default     = null

  validation {
    condition     = var.helm_version == null || var.helm_version == 3 || var.helm_version == 4
    error_message = "write 3 or 4."
  }
}

variable "credentials" {
  description = "A file on this machine of Argo CD repository and repo-creds Secrets."
  type        = string
  default     = ""
}

variable "kustomize_build_options" {
  description = "Argo CD's kustomize.buildOptions."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^(\\s*(--enable-(helm|alpha-plugins|exec)|--load-restrictor[= ]+LoadRestrictions(None|RootOnly)))*\\s*$", var.kustomize_build_options))
    error_message = "the options are --enable-helm and --load-restrictor LoadRestrictionsNone."
  }
}

variable "lookup_files" {
  description = "For each cluster, or \"*\", a file of objects that answers Helm's lookup."
  type        = map(string)
  default     = {}
}

variable "lookup_contexts" {
  description = "For each cluster, or \"*\", the kube context that answers Helm's lookup."
  type        = map(string)
  default     = {}
}

variable "inventory" {
  description = "A file or folder of Argo CD cluster Secrets or ManagedClusters."
  type        = string
  default     = ""
}

variable "argocd_projects" {
  description = "A file or folder of the AppProjects that are not in this repository."
  type        = string
  default     = ""
}

variable "generator_parameters" {
  description = "A file that answers for the ApplicationSet generators that need a live service."
  type        = string
  default     = ""
}

variable "argocd_paths" {
  description = "The files and folders that hold Argo CD manifests. A fleet has no use for it."
  type        = list(string)
  default     = []
}

variable "protected_kinds" {
  description = "More kinds whose deletion needs consent, as KIND.GROUP."
  type        = list(string)
  default     = []
}
