pipeline "hydrate" {
  task "fetch" "source" {}
  task "argocd" "argocd" {
    source      = task.source
    handed_over = []
  }
  task "render" "manifests" { applications = [task.argocd] }
  task "publish" "branch" { manifests = task.manifests }
}
