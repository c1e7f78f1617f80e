package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// level is how sure it is that a value is secret, and so how widely it is masked.
type level int

const (
	// ordinary values, such as "admin" or a host name, are in many Secrets and in much unrelated text.
	ordinary level = iota
	// probable values are masked as whole words, and not in names.
	probable
	// certain values are masked wherever they occur.
	certain
	// declared values are also masked by --show-secrets.
	declared
)

var (
	commonWord = regexp.MustCompile(`(?i)^(password|postgres(ql)?|database|mariadb|mongodb|rabbitmq|keycloak|grafana|prometheus|elastic(search)?|admin(istrator)?|` +
		`production|development|staging|default|disabled|enabled|required|external|internal|kubernetes|ifnotpresent|readwrite(once|many)|clusterip)$`)
	// word is one word, or a few in camel case. name is what people call hosts, users and databases: words and small numbers, with separators.
	word      = regexp.MustCompile(`^\W?([A-Z]?[a-z]{2,}([A-Z][a-z]{2,})*|[A-Z]+)\W?$`)
	name      = regexp.MustCompile(`^/*(([a-z]{1,15}\d{0,3}[a-z]?|\d{1,5}[a-z]?)([-_./:@,]+|$))+$`)
	hostName  = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]{2,}(:\d+)?$`)
	publicPEM = regexp.MustCompile(`(?s)-----BEGIN (CERTIFICATE|[A-Z ]*PUBLIC KEY).*?-----END [A-Z ]+-----`)

	assignment = regexp.MustCompile(`([A-Za-z][\w.-]*)["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'{\[,;&][^\s",;&]*))`)
)

// part is a value, or a piece of one that may be shown without the rest.
type part struct {
	text  string
	level level
}

// parts returns value, and the secrets inside it if it is a URL, a connection string or a file. The rest of a file is ordinary text.
func parts(key, value string) []part {
	private := value
	if strings.Contains(value, "-----BEGIN ") {
		if private = publicPEM.ReplaceAllString(value, ""); strings.TrimSpace(private) == "" {
			return nil
		}
	}
	found := []part{{strings.TrimSpace(value), classify(key, strings.TrimSpace(value))}}
	if found[0].text != value {
		// A final line break changes the value's base64.
		found = append(found, part{value, found[0].level})
	}
	add := func(key, text string) {
		if level := classify(key, text); (level == certain || IsSecretKey(key)) && !reference.MatchString(text) {
			found = append(found, part{text, level})
		}
	}
	if strings.ContainsAny(private, ":=") {
		for _, groups := range assignment.FindAllStringSubmatch(private, -1) {
			add(groups[1], groups[2]+groups[3]+groups[4])
		}
		for _, at := range InURLs(private) {
			add("password", private[at.Start:at.End])
		}
	}
	if strings.Contains(found[0].text, "\n") {
		for _, line := range longLines(private) {
			add("", line)
		}
		// YAML indents each line, so the whole value isn't there to be found.
		for _, generated := range GeneratedWords(private) {
			add("", generated)
		}
	}
	return found
}

// GeneratedWords returns the long words of text that mix digits with letters of both cases, as a generated password does.
func GeneratedWords(text string) []string {
	const minLength = 12
	words := strings.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || !isLetter(byte(r)) && !isDigit(byte(r)) })
	return slices.DeleteFunc(words, func(w string) bool {
		return len(w) < minLength || !strings.ContainsAny(w, "0123456789") || w == strings.ToLower(w) || w == strings.ToUpper(w)
	})
}

// classify judges a value by its key, which may be empty, and by how it looks.
func classify(key, value string) level {
	const minMixedLength, maxWordLength = 6, 12
	isMixed := slices.ContainsFunc([]byte(value), isDigit) && slices.ContainsFunc([]byte(value), isLetter)
	isOneWord := len(value) <= maxWordLength && word.MatchString(value)
	switch isSecret := IsSecretKey(key); {
	case len(value) < minSecretLength:
		if isSecret && isMixed && len(value) >= minMixedLength {
			return probable
		}
		return ordinary
	case commonWord.MatchString(value):
		return ordinary
	// A key such as tlsSecret often has the name of a Secret.
	case isSecret && (isOneWord || strings.HasSuffix(strings.ToLower(key), "secret") && name.MatchString(value)):
		return probable
	case isSecret, len(InURLs(value)) > 0:
		return certain
	}
	isName, isPublic := name.MatchString(value), IsPublicKey(key) || referenceKey.MatchString(keyWords(key))
	switch {
	case isOneWord, isName && (isPublic || strings.ContainsAny(value, "./@")), isPublic && hostName.MatchString(value):
		return ordinary
	case !isName && len(value) >= maxWordLength && (isMixed || len(value) >= 2*maxWordLength) && !strings.ContainsAny(value, " \t"):
		return certain
	}
	return probable
}
