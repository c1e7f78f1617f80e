package kubernetes

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// requestTimeout limits every API request except exec.
const requestTimeout = 30 * time.Second

// checkAccess verifies permissions up front. Otherwise some would be missed only when a Job couldn't be renewed or deleted.
func (r *Runtime) checkAccess(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := authorizationclient.NewForConfig(r.config)
	if err != nil {
		return err
	}
	var missing []string
	for _, permission := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Group: "batch", Resource: "jobs"},
		{Verb: "get", Group: "batch", Resource: "jobs"},
		{Verb: "patch", Group: "batch", Resource: "jobs"},
		{Verb: "delete", Group: "batch", Resource: "jobs"},
		{Verb: "list", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "exec"},
		{Verb: "get", Resource: "pods", Subresource: "exec"},
		{Verb: "list", Resource: "events"},
	} {
		permission.Namespace = r.Namespace
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &permission}}
		result, err := client.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("the cluster can't be used: %w", err)
		}
		if !result.Status.Allowed {
			missing = append(missing, permission.Verb+" "+path.Join(permission.Resource, permission.Subresource))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("in namespace %s these credentials may not %s; bind them to the Role in deploy/kubernetes/workers.yaml, or set SLUICE_KUBE_NAMESPACE",
			r.Namespace, strings.Join(missing, ", "))
	}
	return nil
}

// checkIsolation warns if Pods that should have no network are not isolated by a NetworkPolicy.
func (r *Runtime) checkIsolation(pod labels.Set) {
	ctx, cancel := context.WithTimeout(r.ctx, requestTimeout)
	defer cancel()
	reason := "no NetworkPolicy cuts them off"
	if list, err := r.policies.List(ctx, metav1.ListOptions{}); r.ctx.Err() != nil || err == nil && isolates(list.Items, pod) {
		return
	} else if err != nil {
		reason = err.Error()
	}
	r.Warn(finding.Warningf("kubernetes-network", "workers in namespace %s may reach the network: %s", r.Namespace, reason).
		Fix("Apply the NetworkPolicy in deploy/kubernetes/workers.yaml, and check that no other policy allows egress from the workers."))
}

// isolates reports whether the policies block all egress from the Pod. Policies are additive, so one that allows any egress wins.
func isolates(policies []networkingv1.NetworkPolicy, pod labels.Set) (isolated bool) {
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil || !selector.Matches(pod) || !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			continue
		}
		if len(policy.Spec.Egress) > 0 {
			return false
		}
		isolated = true
	}
	return isolated
}
