description = <<-EOT
  Cloudflare operator: Cloudflare Tunnels and their DNS records, for Services.

  It is a kustomization, so it has no values. It creates its own Namespace, and needs cert-manager.
EOT

application {
  namespace = "cloudflare-operator"

  kustomize {
    repository = "https://github.com/adyanth/cloudflare-operator.git"
    version    = "v0.13.1"
    path       = "config/default"
    namespace  = application.namespace
  }
}
