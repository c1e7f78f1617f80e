description = "SOPS secrets operator: makes Secrets of SopsSecret objects, which are encrypted and can be kept in git."

option "age_key_secret" {
  description = "The name of a Secret in its namespace that has an age private key under `keys.txt`. You create it."
  type        = string
  default     = null
}

locals {
  keys = "/var/lib/sops/age"
}

application {
  namespace = "sops-secrets-operator"

  helm {
    repository = "https://isindir.github.io/sops-secrets-operator"
    chart      = "sops-secrets-operator"
    version    = "0.28.0"

    values = option.age_key_secret == null ? null : {
      secretsAsFiles = [{ name = "keys", mountPath = local.keys, secretName = option.age_key_secret }]
      extraEnv       = [{ name = "SOPS_AGE_KEY_FILE", value = "${local.keys}/keys.txt" }]
    }
  }
}
