variable "argocd_paths" { default = [".", "cleanup.yaml", "rolling.yaml"] }
