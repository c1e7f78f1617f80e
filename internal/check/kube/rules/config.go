package rules

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) configMap(config *corev1.ConfigMap) {
	c.dataSize(dataKeys(c, field.NewPath("data"), config.Data) + dataKeys(c, field.NewPath("binaryData"), config.BinaryData))
	for key := range config.Data {
		_, twice := config.BinaryData[key]
		c.rejectIf(twice, field.NewPath("data").Key(key), "is in binaryData too")
	}
}

// dataKeys checks the keys, and returns the total size of the values.
func dataKeys[V string | []byte](c *checker, path *field.Path, data map[string]V) int {
	size := 0
	for key, value := range data {
		c.rejectKey(path, key, validation.IsConfigMapKey(key))
		size += len(value)
	}
	return size
}

func (c *checker) dataSize(size int) {
	c.rejectIf(size > corev1.MaxSecretSize, field.NewPath("data"), fmt.Sprintf("must have at most %d bytes in all", corev1.MaxSecretSize))
}

func (c *checker) secret(secret *corev1.Secret) {
	path := field.NewPath("data")
	dataKeys(c, field.NewPath("stringData"), secret.StringData)
	dataKeys(c, path, secret.Data)

	data, size := map[string][]byte{}, 0
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	for _, value := range data {
		size += len(value)
	}
	c.dataSize(size)

	has := func(key string) bool {
		_, ok := data[key]
		return ok
	}
	requireJSON := func(key string) {
		var config map[string]json.RawMessage
		c.require(has(key), path.Key(key))
		c.rejectIf(has(key) && json.Unmarshal(data[key], &config) != nil, path.Key(key), "must hold a JSON object")
	}
	switch secret.Type {
	case corev1.SecretTypeServiceAccountToken:
		c.require(secret.Annotations[corev1.ServiceAccountNameKey] != "", field.NewPath("metadata", "annotations").Key(corev1.ServiceAccountNameKey))
	case corev1.SecretTypeDockercfg:
		requireJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		requireJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		c.rejectIf(!has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey), path, "must have username or password")
	case corev1.SecretTypeSSHAuth:
		c.require(len(data[corev1.SSHAuthPrivateKey]) > 0, path.Key(corev1.SSHAuthPrivateKey))
	case corev1.SecretTypeTLS:
		c.require(has(corev1.TLSCertKey), path.Key(corev1.TLSCertKey))
		c.require(has(corev1.TLSPrivateKeyKey), path.Key(corev1.TLSPrivateKeyKey))
	}
}
