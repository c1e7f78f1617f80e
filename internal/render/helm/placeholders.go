package helm

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// placeholders replaces random functions with results that depend only on their arguments. That output is never published. It changes only
// when a real input changes, which shows whether a waived random field was edited.
type placeholders struct {
	// signed lists the certificates that each CA signs. The CA must be regenerated when any of them changes, since its key isn't kept.
	signed map[string][]string
	// recording is true while signed is being filled.
	recording bool
}

func (p *placeholders) answer(function string, signature reflect.Type, args []reflect.Value) []reflect.Value {
	var arguments []any
	for _, arg := range args {
		arguments = append(arguments, arg.Interface())
	}
	digest := func(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts))) }
	text := digest(function, arguments)
	pem := func(body string) string { return "-----BEGIN STAND-IN-----\n" + body + "\n-----END STAND-IN-----\n" }

	results := make([]reflect.Value, signature.NumOut())
	for i := range results {
		results[i] = reflect.New(signature.Out(i)).Elem()
	}
	switch result := results[0]; {
	case result.Kind() == reflect.Struct:
		if ca := slices.IndexFunc(args, func(arg reflect.Value) bool { return arg.Kind() == reflect.Struct }); ca >= 0 && p.recording {
			signer := args[ca].FieldByName("Cert").String()
			p.signed[signer] = append(p.signed[signer], text)
		} else if ca < 0 && !p.recording {
			text = digest(text, p.signed[pem(text)])
		}
		result.FieldByName("Cert").SetString(pem(text))
		result.FieldByName("Key").SetString(pem("key " + text))
	case function == "randInt":
		result.SetInt(args[1].Int() - 1 - int64(text[0])%max(1, args[1].Int()-args[0].Int()))
	case function == "genPrivateKey":
		result.SetString(pem(text))
	case function == "randBytes":
		result.SetString(base64.StdEncoding.EncodeToString(make([]byte, args[0].Int())))
	case strings.HasPrefix(function, "rand"):
		result.SetString(strings.Repeat(map[string]string{"randNumeric": "7", "randAlpha": "q", "randAscii": "w", "randAlphaNum": "z"}[function], int(args[0].Int())))
	default:
		result.SetString("x" + text)
	}
	return results
}
