variable "repo_url" { default = "https://git.example.invalid/fleet.git" }
