package rules

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// volumeSources are the volumes that a container may mount, by name.
type volumeSources map[string]*corev1.VolumeSource

func (c *checker) volumes(path *field.Path, volumes []corev1.Volume, claims []string) volumeSources {
	names, sources := map[string]bool{}, volumeSources{}
	for i := range volumes {
		at, volume := path.Index(i), &volumes[i]
		sources[volume.Name] = &volume.VolumeSource
		// A StatefulSet's claim replaces the volume with the same name. Before 1.35 the server drops an image volume.
		if slices.Contains(claims, volume.Name) || volume.Image != nil && c.minor < 35 {
			continue
		}
		c.format(at.Child("name"), volume.Name, validation.IsDNS1123Label)
		unique(c, at.Child("name"), names, volume.Name)
		c.volumeSource(at, &volume.VolumeSource)
	}
	for _, claim := range claims {
		sources[claim] = &corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}
	}
	return sources
}

// countSetFields counts the pointer fields of a struct that are not nil.
func countSetFields[T any](union *T) int {
	n := 0
	value := reflect.ValueOf(union).Elem()
	for i := range value.NumField() {
		if member := value.Field(i); member.Kind() == reflect.Pointer && !member.IsNil() {
			n++
		}
	}
	return n
}

func (c *checker) volumeSource(path *field.Path, source *corev1.VolumeSource) {
	// A volume with no source is an emptyDir.
	c.rejectIf(countSetFields(source) > 1, path, "must have only one source")
	if dir := source.EmptyDir; dir != nil && dir.SizeLimit != nil {
		c.rejectIf(dir.SizeLimit.Sign() < 0, path.Child("emptyDir", "sizeLimit"), "must not be negative")
	}
	c.diskSource(path, source)
	if repository := source.GitRepo; repository != nil {
		c.relativePath(path.Child("gitRepo", "directory"), repository.Directory)
	}
	if csi := source.CSI; csi != nil {
		c.format(path.Child("csi", "driver"), csi.Driver, isDriverName)
		if csi.NodePublishSecretRef != nil {
			c.requireFormat(path.Child("csi", "nodePublishSecretRef", "name"), csi.NodePublishSecretRef.Name, validation.IsDNS1123Subdomain)
		}
	}
	if secret := source.Secret; secret != nil {
		c.require(secret.SecretName != "", path.Child("secret", "secretName"))
		c.fileMode(path.Child("secret", "defaultMode"), secret.DefaultMode)
		c.keyFiles(path.Child("secret", "items"), secret.Items)
	}
	if config := source.ConfigMap; config != nil {
		c.require(config.Name != "", path.Child("configMap", "name"))
		c.fileMode(path.Child("configMap", "defaultMode"), config.DefaultMode)
		c.keyFiles(path.Child("configMap", "items"), config.Items)
	}
	if downward := source.DownwardAPI; downward != nil {
		c.fileMode(path.Child("downwardAPI", "defaultMode"), downward.DefaultMode)
		c.downwardFiles(path.Child("downwardAPI", "items"), downward.Items)
	}
	if projected := source.Projected; projected != nil {
		c.fileMode(path.Child("projected", "defaultMode"), projected.DefaultMode)
		files := map[string]bool{}
		for i, projection := range projected.Sources {
			c.projection(path.Child("projected", "sources").Index(i), projection, files)
		}
	}
	if ephemeral := source.Ephemeral; ephemeral != nil {
		at := path.Child("ephemeral", "volumeClaimTemplate")
		c.require(ephemeral.VolumeClaimTemplate != nil, at)
		if template := ephemeral.VolumeClaimTemplate; template != nil {
			c.claimSpec(at.Child("spec"), &template.Spec)
			c.templateMetadata(at.Child("metadata"), &template.ObjectMeta)
		}
	}
}

// diskSource checks the sources that a PersistentVolume has too.
func (c *checker) diskSource(path *field.Path, source *corev1.VolumeSource) {
	if host := source.HostPath; host != nil {
		c.noParentSegments(path.Child("hostPath", "path"), host.Path)
	}
	if nfs := source.NFS; nfs != nil {
		c.rejectIf(nfs.Path != "" && !strings.HasPrefix(nfs.Path, "/"), path.Child("nfs", "path"), "must be an absolute path")
	}
	if disk := source.AWSElasticBlockStore; disk != nil {
		between(c, path.Child("awsElasticBlockStore", "partition"), &disk.Partition, 0, 255)
	}
	if disk := source.GCEPersistentDisk; disk != nil {
		between(c, path.Child("gcePersistentDisk", "partition"), &disk.Partition, 0, 255)
	}
	if disk := source.AzureDisk; disk != nil {
		prefix := "https://"
		if ptr.Deref(disk.Kind, "") == corev1.AzureManagedDisk {
			prefix = "/subscriptions/"
		}
		c.rejectIf(!strings.HasPrefix(disk.DataDiskURI, prefix), path.Child("azureDisk", "diskURI"), "must start with "+prefix+" for this kind of disk")
	}
	if fc := source.FC; fc != nil {
		c.rejectIf(count(len(fc.TargetWWNs) > 0, len(fc.WWIDs) > 0) != 1, path.Child("fc"), "must have exactly one of targetWWNs and wwids")
		if len(fc.TargetWWNs) > 0 {
			c.require(fc.Lun != nil, path.Child("fc", "lun"))
			between(c, path.Child("fc", "lun"), fc.Lun, 0, 255)
		}
	}
	if iscsi := source.ISCSI; iscsi != nil {
		at := path.Child("iscsi")
		c.format(at.Child("iqn"), iscsi.IQN, isISCSIName)
		c.formatIfSet(at.Child("initiatorName"), iscsi.InitiatorName, isISCSIName)
		between(c, at.Child("lun"), &iscsi.Lun, 0, 255)
		c.require(iscsi.SecretRef != nil || !iscsi.DiscoveryCHAPAuth && !iscsi.SessionCHAPAuth, at.Child("secretRef"))
	}
}

var iscsiName = regexp.MustCompile(`^(iqn.*\d{4}-\d\d\..+:[^,;*&$|\s]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$`)

func isISCSIName(name string) []string {
	if !iscsiName.MatchString(name) {
		return []string{`must be an iSCSI name, such as "iqn.2001-04.com.example:disk"`}
	}
	return nil
}

func isDriverName(name string) []string { return subdomainUpTo(63)(strings.ToLower(name), false) }

// files has the paths that the volume's earlier sources write.
func (c *checker) projection(path *field.Path, source corev1.VolumeProjection, files map[string]bool) {
	c.rejectIf(count(source.Secret != nil, source.ConfigMap != nil, source.DownwardAPI != nil, source.ServiceAccountToken != nil) > 1, path, "must have only one source")
	if secret := source.Secret; secret != nil {
		c.require(secret.Name != "", path.Child("secret", "name"))
		for i, item := range secret.Items {
			unique(c, path.Child("secret", "items").Index(i).Child("path"), files, item.Path)
		}
		c.keyFiles(path.Child("secret", "items"), secret.Items)
	}
	if config := source.ConfigMap; config != nil {
		c.require(config.Name != "", path.Child("configMap", "name"))
		c.keyFiles(path.Child("configMap", "items"), config.Items)
		for i, item := range config.Items {
			unique(c, path.Child("configMap", "items").Index(i).Child("path"), files, item.Path)
		}
	}
	if downward := source.DownwardAPI; downward != nil {
		c.downwardFiles(path.Child("downwardAPI", "items"), downward.Items)
		for i, item := range downward.Items {
			unique(c, path.Child("downwardAPI", "items").Index(i).Child("path"), files, item.Path)
		}
	}
	if token := source.ServiceAccountToken; token != nil {
		c.filePath(path.Child("serviceAccountToken", "path"), token.Path)
		between(c, path.Child("serviceAccountToken", "expirationSeconds"), token.ExpirationSeconds, 600, 1<<32)
	}
}

func (c *checker) keyFiles(path *field.Path, files []corev1.KeyToPath) {
	for i, file := range files {
		c.filePath(path.Index(i).Child("path"), file.Path)
		c.fileMode(path.Index(i).Child("mode"), file.Mode)
	}
}

func (c *checker) downwardFiles(path *field.Path, files []corev1.DownwardAPIVolumeFile) {
	for i, file := range files {
		at := path.Index(i)
		c.filePath(at.Child("path"), file.Path)
		c.fileMode(at.Child("mode"), file.Mode)
		c.rejectIf(count(file.FieldRef != nil, file.ResourceFieldRef != nil) != 1, at, "must have exactly one of fieldRef and resourceFieldRef")
		if file.FieldRef != nil {
			c.podField(at.Child("fieldRef"), file.FieldRef, "metadata.labels", "metadata.annotations")
		}
		if ref := file.ResourceFieldRef; ref != nil {
			c.require(ref.ContainerName != "", at.Child("resourceFieldRef", "containerName"))
			c.resourceField(at.Child("resourceFieldRef"), ref)
		}
	}
}

func (c *checker) fileMode(path *field.Path, mode *int32) {
	c.rejectIf(mode != nil && (*mode < 0 || *mode > 0o777), path, "must be between 0 and 0777 in octal, which is 511 in decimal")
}

// filePath checks the name of a file in a volume. The kubelet keeps its own files under names that start with two dots.
func (c *checker) filePath(path *field.Path, value string) {
	c.relativePath(path, value)
	first, _, _ := strings.Cut(value, "/")
	c.rejectIf(strings.HasPrefix(first, "..") && first != "..", path, `must not start with ".."`)
}

func (c *checker) relativePath(path *field.Path, value string) {
	c.rejectIf(strings.HasPrefix(value, "/"), path, "must be a relative path")
	c.noParentSegments(path, value)
}

func (c *checker) noParentSegments(path *field.Path, value string) {
	c.rejectIf(slices.Contains(strings.Split(value, "/"), ".."), path, `must not contain ".."`)
}
