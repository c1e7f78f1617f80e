package argocd

import "testing"

func TestFolderName(t *testing.T) {
	for cluster, want := range map[string]string{
		"production":                           "production",
		"https://10.0.0.1:6443":                "10.0.0.1-6443",
		"https://api.example.com/k8s/c-1/":     "api.example.com-k8s-c-1",
		"arn:aws:eks:eu-west-1:1:cluster/prod": "arn-aws-eks-eu-west-1-1-cluster-prod",
		"../up":                                "up",
		"..":                                   unknownCluster,
		"":                                     unknownCluster,
	} {
		if got := folderName(cluster); got != want {
			t.Errorf("folderName(%q) = %q, want %q", cluster, got, want)
		}
	}
}
