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

// requestTimeout bounds each request but an exec.
const requestTimeout = 30 * time.Second

// checkAccess asks first, since the lack of some rights would show only when a Job couldn't be renewed or deleted.
func (r *Runtime) checkAccess(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := authorizationclient.NewForConfig(r.config)
	if err != nil {
		return err
	}
	var lacking []string
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Group: "batch", Resource: "jobs"},
		{Verb: "get", Group: "batch", Resource: "jobs"},
		{Verb: "patch", Group: "batch", Resource: "jobs"},
		{Verb: "delete", Group: "batch", Resource: "jobs"},
		{Verb: "list", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "exec"},
		{Verb: "get", Resource: "pods", Subresource: "exec"},
		{Verb: "list", Resource: "events"},
	} {
		right.Namespace = r.Namespace
		question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		answer, err := client.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("the cluster can't be used: %w", err)
		}
		if !answer.Status.Allowed {
			lacking = append(lacking, right.Verb+" "+path.Join(right.Resource, right.Subresource))
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("in namespace %s these credentials may not %s; bind them to the Role in deploy/kubernetes/workers.yaml, or set SLUICE_KUBE_NAMESPACE",
			r.Namespace, strings.Join(lacking, ", "))
	}
	return nil
}

// checkIsolation warns if Pods that are to have no network will have one.
func (r *Runtime) checkIsolation(pod labels.Set) {
	ctx, cancel := context.WithTimeout(r.ctx, requestTimeout)
	defer cancel()
	doubt := "no NetworkPolicy cuts them off"
	if list, err := r.policies.List(ctx, metav1.ListOptions{}); r.ctx.Err() != nil || err == nil && isolates(list.Items, pod) {
		return
	} else if err != nil {
		doubt = err.Error()
	}
	r.Warn(finding.Warningf("kubernetes-network", "workers in namespace %s may reach the network: %s", r.Namespace, doubt).
		Fix("Apply the NetworkPolicy in deploy/kubernetes/workers.yaml, and let no other policy allow them anything."))
}

// isolates reports whether nothing may leave the Pod. Policies add up, so one that allows something undoes the rest.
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
