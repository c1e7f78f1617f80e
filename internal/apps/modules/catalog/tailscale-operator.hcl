description = <<-EOT
  Tailscale operator: puts Services on a tailnet, and reaches the tailnet from Pods.

  It reads its OAuth client from the Secret operator-oauth in its namespace, with the keys client_id and client_secret. You create it.
EOT

application {
  namespace = "tailscale-operator"

  helm {
    repository = "https://pkgs.tailscale.com/helmcharts"
    chart      = "tailscale-operator"
    version    = "1.102.3"
  }
}
