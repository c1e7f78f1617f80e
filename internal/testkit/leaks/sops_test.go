package leaks

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// standInSOPS takes the place of the sops program, for dotenv files and YAML files of one document. Its files look like SOPS's,
// and their values can't be read without it.
func standInSOPS(args []string, in io.Reader, out io.Writer) error {
	flags := flag.NewFlagSet("sops", flag.ContinueOnError)
	encrypts, format, only := flags.Bool("encrypt", false, ""), flags.String("input-type", "", ""), flags.String("encrypted-regex", "", "")
	flags.Bool("decrypt", false, "")
	for _, ignored := range []string{"config", "age", "output-type"} {
		flags.String(ignored, "", "")
	}
	if err := flags.Parse(slices.DeleteFunc(args, func(arg string) bool { return arg == "decrypt" })); err != nil {
		return err
	}
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	if os.Getenv("SOPS_AGE_KEY") == "" {
		return errors.New("no identity matched any of the recipients")
	}
	change := decryptValue
	if *encrypts {
		change = encryptValue
	}
	if *format == "dotenv" {
		for line := range strings.Lines(string(text)) {
			if key, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok && !strings.HasPrefix(key, "sops_") {
				fmt.Fprintf(out, "%s=%s\n", key, change(value))
			}
		}
		if *encrypts {
			fmt.Fprintf(out, "sops_age__list_0__map_recipient=age1standin\nsops_mac=%s\nsops_version=3.10.2\n", encryptValue("mac"))
		}
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	top := document.Content[0]
	if i := slices.IndexFunc(top.Content, func(n *yaml.Node) bool { return n.Value == "sops" }); i >= 0 {
		top.Content = slices.Delete(top.Content, i, i+2)
	}
	for i := 0; i < len(top.Content); i += 2 {
		if regexp.MustCompile(*only).MatchString(top.Content[i].Value) {
			changeScalars(top.Content[i+1], change)
		}
	}
	if text, err = yaml.Marshal(top); *encrypts {
		text = fmt.Appendf(text, "sops:\n    age:\n        - recipient: age1standin\n          enc: none\n    mac: %s\n    version: 3.10.2\n", encryptValue("mac"))
	}
	fmt.Fprintf(out, "%s", text)
	return err
}

func changeScalars(node *yaml.Node, change func(string) string) {
	if node.Style = 0; node.Kind == yaml.ScalarNode {
		node.SetString(change(node.Value))
	}
	for i, inner := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			changeScalars(inner, change)
		}
	}
}

// scramble is its own inverse.
func scramble(data []byte) []byte {
	pad := sha256.Sum256([]byte(os.Getenv("SOPS_AGE_KEY")))
	for i := range data {
		data[i] ^= pad[i%len(pad)]
	}
	return data
}

func encryptValue(plain string) string {
	return fmt.Sprintf("ENC[AES256_GCM,data:%s,iv:%s,tag:%s,type:str]",
		base64Of(string(scramble([]byte(plain)))), base64Of(strings.Repeat("i", 32)), base64Of(strings.Repeat("t", 16)))
}

func decryptValue(text string) string {
	rest, isEncrypted := strings.CutPrefix(text, "ENC[AES256_GCM,data:")
	encoded, _, _ := strings.Cut(rest, ",")
	if data, err := base64.StdEncoding.DecodeString(encoded); isEncrypted && err == nil {
		return string(scramble(data))
	}
	return text
}
