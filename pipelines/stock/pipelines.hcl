pipeline "hydrate" {
  task "fetch" "source" {}

  task "cascade" "fleet" {
    when   = direxists("fleet") && direxists("stack")
    source = task.source
  }

  task "argocd" "argocd" {
    when   = !(direxists("fleet") && direxists("stack"))
    source = task.source
  }

  task "declared" "blocks" {
    when   = declares("application", "module", "app_of_apps")
    source = task.source
    fleet  = task.fleet
  }

  task "render" "manifests" {
    applications = [task.fleet, task.argocd, task.blocks]
  }

  task "validate" "schemas" {
    manifests = task.manifests
  }

  task "policy" "rules" {
    when      = direxists("policies")
    manifests = task.manifests
    paths     = ["policies"]
  }

  task "publish" "branch" {
    manifests = task.manifests
    require   = [task.schemas, task.rules]
    branch    = var.branch
  }
}

pipeline "check" {
  extends = "hydrate"
  omit    = ["branch"]
}
