description = "Traefik: an ingress controller and reverse proxy."

option "ingress_class" {
  description = "Traefik's IngressClass."

  option "enable" {
    description = "If true, an IngressClass is created."
    type        = bool
    default     = true
  }

  option "is_default_class" {
    description = "If true, Traefik serves the Ingresses that name no class."
    type        = bool
    default     = true
  }

  option "name" {
    description = "The name of the class."
    type        = string
    default     = "traefik"
  }
}

application {
  namespace = "traefik"

  helm {
    repository = "https://traefik.github.io/charts"
    chart      = "traefik"
    version    = "41.3.0"

    values = {
      ingressClass = {
        enabled        = option.ingress_class.enable
        isDefaultClass = option.ingress_class.is_default_class
        name           = option.ingress_class.name
      }
    }
  }
}
