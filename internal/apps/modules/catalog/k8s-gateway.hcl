description = "k8s_gateway: a DNS server for the names of a cluster's Ingresses, routes and load balancers."

option "domain" {
  description = "The domain that is delegated to it."
  type        = string

  validation {
    condition     = trimspace(option.domain) != ""
    error_message = "write a domain such as apps.example.com."
  }
}

application {
  namespace = "k8s-gateway"

  helm {
    repository = "https://k8s-gateway.kryptonian.kapsi.fi"
    chart      = "k8s-gateway"
    version    = "3.7.2"
    values     = { domain = option.domain }
  }
}
