package yamlfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// SOPSValue starts every value that SOPS has encrypted.
const SOPSValue = "ENC[AES256_GCM,"

// CheckReadable fails if a file that should be YAML or JSON doesn't show its real content: it is a Git LFS pointer, is encrypted wholly or
// in part, or is binary. An object that an operator decrypts on the cluster, such as a SopsSecret, passes. The error is a finding.
func CheckReadable(file string, text []byte) error {
	if err := CheckText(file, text); err != nil {
		return err
	}
	if !bytes.Contains(text, []byte(SOPSValue)) && !bytes.Contains(text, []byte("!vault")) {
		return nil
	}
	for decoder := yamlv3.NewDecoder(bytes.NewReader(text)); len(text) <= maxDocumentBytes; {
		var document yamlv3.Node
		if decoder.Decode(&document) != nil || len(document.Content) == 0 || checkAliases(file, document.Content[0]) != nil {
			break
		}
		top := Node{value: document.Content[0]}
		if sops := top.At("sops"); isSOPSBlock(sops) && !DecryptedOnCluster(top.At("apiVersion").Text(), top.At("kind").Text()) {
			return encrypted("SOPS").At(file, sops.Line())
		}
		if line := vaultLine(top.value); line > 0 {
			return encrypted("Ansible Vault").At(file, line)
		}
	}
	return nil //nolint:nilerr // Whoever parses the file reports its syntax.
}

// CheckText is the part of CheckReadable that finds files in which not even the keys can be read. It also suits templates and Jsonnet.
func CheckText(file string, text []byte) error {
	if tool := source.Encryption(text); tool != "" {
		return encrypted(tool).At(file, 0)
	}
	switch {
	case source.IsPointer(text):
		return finding.Errorf(source.RuleLFS, "the file is a Git LFS pointer, not the content that it stands for").At(file, 0).
			Fix(`Run "git lfs pull" where the file came from, or commit the content itself.`)
	case bytes.Contains(text, []byte(SOPSValue)) && sopsBinary.Match(text):
		return encrypted("SOPS").At(file, 0)
	case !isBinary(text):
		return nil
	case pgpPacket(text):
		return encrypted("PGP").At(file, 0)
	case len(text) >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) && (text[1] == 0) == (text[3] == 0):
		return finding.Errorf(RuleSyntax, "the file is UTF-16 with no byte order mark").At(file, 0).Fix("Save the file as UTF-8.")
	}
	return finding.Errorf(RuleSyntax, "the file is binary, or is text in an encoding that YAML doesn't allow").At(file, 0).
		Fix("Save the file as UTF-8 text. If it is encrypted or compressed, commit its plain content or leave it out of the source.")
}

// DecryptedOnCluster reports whether objects of a kind are meant to reach the cluster encrypted with SOPS.
func DecryptedOnCluster(apiVersion, kind string) bool {
	name := apiVersion + " " + kind
	return !strings.Contains(name, SOPSValue) && strings.Contains(strings.ToLower(name), "sops")
}

func encrypted(tool string) finding.Finding {
	return finding.Errorf(source.RuleEncrypted, "the file is encrypted with %s", tool).Fix(source.EncryptedRemedy)
}

// sopsBinary matches the forms that hide a file's structure: a whole file under the one key "data", and the dotenv and INI formats.
var sopsBinary = regexp.MustCompile(`\A[\s{-]*"?data"?:\s*"?ENC\[AES256_GCM,[^\]]*\]"?,?\s*"?sops"?:|(?m)^(sops_)?mac *= *ENC\[AES256_GCM,`)

// isSOPSBlock tells SOPS's metadata from the settings of a chart that happen to be under the same key.
func isSOPSBlock(n Node) bool {
	return slices.ContainsFunc([]string{"mac", "lastmodified"}, func(key string) bool { return n.At(key).Exists() }) ||
		n.At("version").Exists() && slices.ContainsFunc([]string{"age", "pgp", "kms", "gcp_kms", "azure_kv", "hc_vault"}, func(key string) bool { return n.At(key).Exists() })
}

// vaultLine returns the line of the first value that Ansible Vault encrypted in place, or 0.
func vaultLine(node *yamlv3.Node) int {
	if node.Tag == "!vault" {
		return node.Line
	}
	for _, inner := range node.Content {
		if line := vaultLine(inner); line > 0 {
			return line
		}
	}
	return 0
}

// isBinary is false for UTF-16 with a byte order mark, which YAML allows, and for text in a code page, which the parser reports by line.
func isBinary(text []byte) bool {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		isUTF32 := bytes.HasPrefix(text[2:], []byte{0, 0})
		return isUTF32
	}
	isControl := func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }
	return bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) && slices.ContainsFunc(text, isControl)
}

// pgpPacket reports whether binary data starts with the tag of an OpenPGP session key, in the old or the new packet format.
func pgpPacket(data []byte) bool {
	return slices.Contains([]byte{0x84, 0x85, 0x8c, 0xc1, 0xc3}, data[0])
}
