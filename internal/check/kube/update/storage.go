package update

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

func (c *checker) claim(stored, next *corev1.PersistentVolumeClaim) {
	was, now := &stored.Spec, &next.Spec
	// Growing is never refused here: it works once the claim is bound, if its class allows it.
	if now.Resources.Requests.Storage().Cmp(*was.Resources.Requests.Storage()) < 0 {
		c.refuse("spec.resources.requests.storage", "can't be lowered")
	}
	const betaKey = corev1.BetaStorageClassAnnotation
	betaClass, nextBetaClass := stored.Annotations[betaKey], next.Annotations[betaKey]
	if movesToField := nextBetaClass == "" && was.StorageClassName == nil && ptr.Deref(now.StorageClassName, "") == betaClass; !movesToField {
		immutable(c, "metadata.annotations["+betaKey+"]", betaClass, nextBetaClass)
	}
	if _, isSet := stored.Annotations[betaKey]; isSet && was.StorageClassName == nil && now.StorageClassName != nil {
		was.StorageClassName = &betaClass
	}
	keepUnknown(&was.StorageClassName, now.StorageClassName)
	keepUnknown(&was.VolumeName, now.VolumeName)
	for _, spec := range []*corev1.PersistentVolumeClaimSpec{was, now} {
		delete(spec.Resources.Requests, corev1.ResourceStorage)
		spec.VolumeAttributesClassName = nil
	}
	immutable(c, "spec", was, now)
}

func (c *checker) persistentVolume(stored, next *corev1.PersistentVolume) {
	was, now := &stored.Spec, &next.Spec
	if was.CSI != nil && now.CSI != nil && was.CSI.ControllerExpandSecretRef == nil {
		now.CSI.ControllerExpandSecretRef = nil
	}
	immutable(c, "spec", was.PersistentVolumeSource, now.PersistentVolumeSource)
	immutable(c, "spec.volumeMode", was.VolumeMode, now.VolumeMode)
	// From 1.35, a feature gate allows the change.
	if was.NodeAffinity != nil && c.minor < 35 {
		immutable(c, "spec.nodeAffinity", withStableLabels(was.NodeAffinity), withStableLabels(now.NodeAffinity))
	}
}

// withStableLabels replaces beta labels by their successors, which is the one change that the server allows.
func withStableLabels(affinity *corev1.VolumeNodeAffinity) *corev1.VolumeNodeAffinity {
	stable := map[string]string{
		corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
		corev1.LabelInstanceType: corev1.LabelInstanceTypeStable, "beta.kubernetes.io/arch": corev1.LabelArchStable, "beta.kubernetes.io/os": corev1.LabelOSStable,
	}
	if affinity != nil && affinity.Required != nil {
		for _, term := range affinity.Required.NodeSelectorTerms {
			for i, expression := range term.MatchExpressions {
				term.MatchExpressions[i].Key = cmp.Or(stable[expression.Key], expression.Key)
			}
		}
	}
	return affinity
}

func (c *checker) storageClass(stored, next *storagev1.StorageClass) {
	immutable(c, "provisioner", stored.Provisioner, next.Provisioner)
	immutable(c, "parameters", stored.Parameters, next.Parameters)
	// The server stores an empty map as none, and then takes the two for different.
	if len(stored.Parameters) == 0 && len(next.Parameters) == 0 && next.Parameters != nil {
		c.refusals = append(c.refusals, refusal{path: "parameters", reason: "can't be an empty map", cause: emptyField})
	}
	immutable(c, "reclaimPolicy", stored.ReclaimPolicy, next.ReclaimPolicy)
	immutable(c, "volumeBindingMode", stored.VolumeBindingMode, next.VolumeBindingMode)
}

func (c *checker) csiDriver(stored, next *storagev1.CSIDriver) {
	was, now := &stored.Spec, &next.Spec
	immutable(c, "spec.attachRequired", was.AttachRequired, now.AttachRequired)
	immutable(c, "spec.volumeLifecycleModes", was.VolumeLifecycleModes, now.VolumeLifecycleModes)
	if c.minor < 29 {
		immutable(c, "spec.fsGroupPolicy", was.FSGroupPolicy, now.FSGroupPolicy)
		immutable(c, "spec.podInfoOnMount", ptr.Deref(was.PodInfoOnMount, false), ptr.Deref(now.PodInfoOnMount, false))
	}
}

func (c *checker) storageCapacity(stored, next *storagev1.CSIStorageCapacity) {
	immutable(c, "nodeTopology", stored.NodeTopology, next.NodeTopology)
	immutable(c, "storageClassName", stored.StorageClassName, next.StorageClassName)
}

func (c *checker) volumeAttachment(stored, next *storagev1.VolumeAttachment) {
	immutable(c, "spec", stored.Spec, next.Spec)
}

func (c *checker) volumeAttributesClass(stored, next *storagev1.VolumeAttributesClass) {
	immutable(c, "driverName", stored.DriverName, next.DriverName)
	immutable(c, "parameters", stored.Parameters, next.Parameters)
}
