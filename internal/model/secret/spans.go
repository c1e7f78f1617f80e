package secret

import (
	"cmp"
	"encoding/base64"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Span is a private key or a token at text[Start:End].
type Span struct {
	Start, End int
	// Class is PrivateKey or Token.
	Class Class
	// What names its type, as in "a GitHub token".
	What string
}

// Spans finds the private keys and the well-known tokens in any text, in order. If one is encoded, its Span is
// the whole of that encoding. Placeholders and the examples of documentation are left out.
func Spans(text string) []Span {
	spans := plainSpans(text)
	plain := len(spans)
	for _, e := range encodings(text) {
		if found := e.spans(); len(found) > 0 && !e.overlaps(spans[:plain]) {
			spans = append(spans, Span{e.start, e.end, found[0].Class, found[0].What})
		}
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	end := 0
	return slices.DeleteFunc(spans, func(s Span) bool {
		isInsideAnother := s.End <= end
		end = max(end, s.End)
		return isInsideAnother
	})
}

// shape is a type of secret that starts with fixed text.
type shape struct {
	class    Class
	what     string
	prefixes []string
	// length returns that of the secret at the start of text, or 0 if there is none. That of an example is negative.
	length func(text string) int
}

// token returns a shape whose pattern has the random part as its first group.
func token(what, prefixes, pattern string) shape {
	// Most runs meet few of the prefixes, and every process would pay for compiling them all.
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + pattern) })
	return shape{Token, what, strings.Fields(prefixes), func(text string) int {
		match := compiled().FindStringSubmatch(text)
		if match == nil || len(match[0]) < len(text) && isAlphanumeric(text[len(match[0])]) {
			return 0
		}
		if isExample(match[1]) {
			return -len(match[0])
		}
		return len(match[0])
	}}
}

func (s shape) asKey() shape {
	s.class = PrivateKey
	return s
}

const (
	awsKeyID     = "an AWS access key"
	awsSecretKey = "an AWS secret access key"
	webKey       = "a private JSON Web Key"
	// assigned is what stands between a name and its value in a file, a command or an object's JSON.
	assigned = `["'\\]*\s*(?:[:=]|,["\\]*value["\\]*:)\s*["'\\]*`
)

// A rule by name or entropy alone would match checksums and ciphertext, so each shape has a prefix.
var shapesByFirstByte = indexShapes(
	shape{PrivateKey, "a private key", []string{"BEGIN "}, armouredKeyLength},
	token("a private key", "Private-Lines:", `Private-Lines: \d+((?:(?:\s|\\+[rn])+[A-Za-z0-9+/=]{20,})+)`).asKey(),
	token("an age private key", "AGE-SECRET-KEY-", `AGE-SECRET-KEY-(?:PQ-)?1([0-9A-Z]{58,})`).asKey(),
	token("a NATS seed", "SUA SAA SOA", `S[UAO]A([A-Z2-7]{55})`).asKey(),
	token("a WireGuard private key", "PrivateKey", `PrivateKey ?= ?([A-Za-z0-9+/]{43})=`).asKey(),
	token(webKey, `d" d\`, `d`+assigned+`([\w-]{43,})`).asKey(),
	token("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", `gh._([A-Za-z0-9]{36,})`),
	token("a GitHub token", "github_pat_", `github_pat_([A-Za-z0-9]{22}_[A-Za-z0-9]{50,})`),
	token("a GitLab token", "glpat- gldt- glrt- glptt- glcbt- glft- glimt- glagent- gloas- glsoat-", `gl[a-z]+-([\w-]{20,})(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?`),
	token("a GitLab token", "GR1348941", `GR1348941([\w-]{20,})`),
	token("a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", `x[a-z]{3}-(?:\d+-)+(?:[A-Z0-9]+-\d+-)?([A-Za-z0-9]{20,})`),
	token("a Slack webhook", "hooks.slack.com/", `hooks\.slack\.com/(?:services|workflows|triggers)/(?:[A-Z0-9]+/){2,3}([A-Za-z0-9]{20,})`),
	token(awsKeyID, "AKIA ASIA", `A.IA([A-Z0-9]{16})`),
	token(awsSecretKey, "SECRET_ACCESS_KEY secret_access_key secret-access-key SecretAccessKey secretAccessKey awsSecretAccessKey",
		`[\w-]{15,18}`+assigned+`([A-Za-z0-9+/]{40})`),
	token("a Google access token", "ya29.", `ya29\.(?:c\.)?([\w-]{60,})`),
	token("a Google API key", "AIza", `AIza([\w-]{35})`),
	token("a Google OAuth secret", "GOCSPX-", `GOCSPX-([\w-]{28})`),
	token("an Azure storage key", "AccountKey=", `AccountKey=([A-Za-z0-9+/]{86})==`),
	token("an Azure shared access key", "SharedAccessKey=", `SharedAccessKey=([A-Za-z0-9+/]{43})=`),
	token("a Discord webhook", "discord.com/ discordapp.com/", `discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})`),
	token("a Shopify token", "shpat_ shpca_ shppa_ shpss_", `shp.._([a-f0-9]{32})`),
	token("a Terraform token", "atlasv1.", `atlasv1\.([\w-]{60,})`),
	token("an Atlassian token", "ATATT3", `ATATT3([\w=-]{150,})`),
	token("a Doppler token", "dp.st. dp.pt. dp.sa.", `dp\...\.(?:[\w-]+\.)?([A-Za-z0-9]{40,44})`),
	token("a New Relic key", "NRAK-", `NRAK-([A-Z0-9]{27})`),
	token("a Pulumi token", "pul-", `pul-([a-f0-9]{40})`),
	token("a Sentry token", "sntrys_ sntryu_", `sntry._([\w+/=]{64,})`),
	token("a 1Password token", "ops_eyJ", `ops_eyJ([\w+/-]{200,})=*`),
	token("a SonarQube token", "squ_ sqp_ sqa_", `sq._([a-f0-9]{40})`),
	token("a Dynatrace token", "dt0c01.", `dt0c01\.[A-Z0-9]{24}\.([A-Z0-9]{64})`),
	token("a Stripe key", "sk_live_ rk_live_", `.k_live_([A-Za-z0-9]{24,})`),
	token("a Vault token", "hvs. hvb.", `hv.\.([\w-]{24,})`),
	token("an npm token", "npm_", `npm_([A-Za-z0-9]{36})`),
	token("a PyPI token", "pypi-AgE", `pypi-AgE([\w-]{60,})`),
	token("a Docker Hub token", "dckr_pat_ dckr_oat_", `dckr_.at_([\w-]{27,})`),
	token("a SendGrid key", "SG.", `SG\.[\w-]{22}\.([\w-]{43})`),
	token("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", `do._v1_([a-f0-9]{64})`),
	token("a Grafana token", "glsa_ glc_", `gl(?:sa|c)_([A-Za-z0-9+/]{32,})(?:_[a-f0-9]{8}|=*)`),
	token("a Tailscale key", "tskey-", `tskey-[a-z]+-[A-Za-z0-9]+-([A-Za-z0-9]{20,})`),
	token("a Hugging Face token", "hf_", `hf_([A-Za-z0-9]{34})`),
	token("an Anthropic key", "sk-ant-", `sk-ant-[a-z]+\d\d-([\w-]{80,})`),
	token("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", `sk-[a-z]+-([\w-]{80,})`),
	token("an OpenAI key", "sk-", `sk-([A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})`),
	token("an OpenShift token", "sha256~", `sha256~([\w-]{43})`),
	shape{Token, "a service account token", []string{"eyJhbGci"}, serviceAccountTokenLength},
)

type prefixedShape struct {
	prefix string
	*shape
}

func indexShapes(shapes ...shape) (index [256][]prefixedShape) {
	for i := range shapes {
		for _, prefix := range shapes[i].prefixes {
			index[prefix[0]] = append(index[prefix[0]], prefixedShape{prefix, &shapes[i]})
		}
	}
	return index
}

// plainSpans runs a pattern only where a word starts with its prefix. Every key and token has a long word, so it looks only near those.
func plainSpans(text string) (spans []Span) {
	const longestPrefix = 48
	// Headers may stand between a BEGIN line and its key.
	hasArmour := strings.Contains(text, "BEGIN ")
	at := 0
	for start, end := range longWords(text) {
		if from := start - longestPrefix; from > at && !hasArmour {
			// Start at a separator, so that neither a word nor an escape is cut.
			for from > at && isAlphanumeric(text[from]) {
				from--
			}
			at = from
		}
		for at < end {
			if !isAlphanumeric(text[at]) {
				at += separatorLength(text, at)
			} else if span, isSecret := spanAt(text, at); span.End > at {
				if at = span.End; isSecret {
					spans = append(spans, span)
				}
			} else {
				for at++; at < end && isAlphanumeric(text[at]); {
					at++
				}
			}
		}
	}
	if len(spans) > 0 && !strings.Contains(text, "kty") {
		return slices.DeleteFunc(spans, func(s Span) bool { return s.What == webKey })
	}
	return spans
}

// shortestSecret is the length of the shortest token.
const shortestSecret = 20

// longWords yields the start and end of each run of base64's characters that is as long as a token. It skips most other bytes unread.
func longWords(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for last := shortestSecret - 1; last < len(text); {
			start := last + 1
			for start > 0 && isBase64[text[start-1]] {
				start--
			}
			if last+1-start < shortestSecret {
				last = start + shortestSecret - 1
				continue
			}
			end := last + 1
			for end < len(text) && isBase64[text[end]] {
				end++
			}
			if last = end + shortestSecret; !yield(start, end) {
				return
			}
		}
	}
}

// spanAt returns the secret or the example that starts at text[at], if any does.
func spanAt(text string, at int) (span Span, isSecret bool) {
	for _, s := range shapesByFirstByte[text[at]] {
		// Most words differ in their second byte, which is cheaper to compare.
		if at+1 < len(text) && text[at+1] == s.prefix[1] && strings.HasPrefix(text[at:], s.prefix) {
			if length := s.length(text[at:]); length != 0 {
				return Span{at, at + max(length, -length), s.class, s.what}, length > 0
			}
		}
	}
	return Span{}, false
}

// separatorLength returns the length of what separates two words at text[at]. The letters of \n, \u003e or %3A start no word.
func separatorLength(text string, at int) int {
	switch rest := text[at+1:]; {
	case text[at] == '\\' && strings.HasPrefix(rest, "u00"):
		return len(`\u0000`)
	case text[at] == '\\' && rest != "" && strings.IndexByte("nrt", rest[0]) >= 0:
		return len(`\n`)
	case text[at] == '%' && len(rest) > 1 && isDigit(rest[0]) && isAlphanumeric(rest[1]):
		return len("%3A")
	}
	return 1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return c|0x20-'a' < 26 || isDigit(c) }

var (
	exampleWords = regexp.MustCompile(`(?i:example|placeholder|redacted|change_?-?me|replace|x{6}|0{8})|your|Your[A-Z]|YOUR[_-]|YOURTOKEN|^[a-z_-]+$`)
	// These start the tokens that the documentation of GitHub, Stripe and Azure's emulator shows.
	documented = []string{"16C7e42F292c6912", "4eC39HqLyjWDarjt", "Eby8vdM02xNOcqFl"}
)

// isExample reports whether the part of a key or token that should be random is not.
func isExample(random string) bool {
	distinct, inOrder := map[byte]bool{}, 0
	for i := range len(random) {
		if distinct[random[i]] = true; i > 0 && (random[i]|0x20)-(random[i-1]|0x20) <= 1 {
			inOrder++
		}
	}
	return len(distinct) < 7 || 4*inOrder >= 3*len(random) || exampleWords.MatchString(random[:min(len(random), 48)]) ||
		slices.ContainsFunc(documented, func(start string) bool { return strings.HasPrefix(random, start) })
}

var (
	keyHeader = regexp.MustCompile(`^BEGIN (?:(?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?|PGP SECRET KEY BLOCK|OpenVPN Static key V1) ?----+`)
	keyFooter = regexp.MustCompile(`^-+ ?END [\w ]+-+`)
	keyLine   = regexp.MustCompile(`[A-Za-z0-9+/]{32,}={0,2}`)
	// armouredLine also matches the short last line.
	armouredLine = regexp.MustCompile(`[A-Za-z0-9+/]{12,}={0,2}`)
	// A key without its last line must start at once, or a BEGIN line in prose would claim any later checksum.
	unendedKey = regexp.MustCompile(`^(?:(?:[\s"',#]|\\+[rn])+[A-Za-z0-9+/=]{16,})+`)
	lineEscape = strings.NewReplacer(`\n`, "  ", `\r`, "  ", `\/`, "/", `\u002B`, "+", `\u002b`, "+")
)

// armouredKeyLength measures a key in PEM, OpenSSH or PGP form. Its lines may be indented, quoted, folded or escaped.
func armouredKeyLength(text string) int {
	const maxKey, shortestKey, shortestExcerpt = 64 << 10, 60, 600
	header := keyHeader.FindString(text)
	if header == "" {
		return 0
	}
	rest := text[len(header):min(len(text), maxKey)]
	body, footer := unendedKey.FindString(rest), ""
	if end := strings.Index(rest, "----"); end >= 0 {
		if footer = keyFooter.FindString(rest[end:]); footer != "" {
			body = rest[:end]
		}
	}
	lines := keyLine.FindAllString(lineEscape.Replace(body), -1)
	size := len(strings.Join(lines, ""))
	after := rest[len(body):min(len(rest), len(body)+24)]
	isExcerpt := size < shortestExcerpt && (strings.Contains(body, "...") || strings.Contains(body, "…") || footer == "" && strings.Contains(after, "..."))
	// The first line of an OpenSSH key is far from random.
	if size < shortestKey || isExcerpt || !slices.ContainsFunc(lines, func(line string) bool { return !isExample(line) }) {
		return 0
	}
	return len(header) + len(body) + len(footer)
}

var webToken = regexp.MustCompile(`^[\w-]{1,500}\.([\w-]+)\.[\w-]{40,}`)

// serviceAccountTokenLength measures a JWT that Kubernetes issued. Other JWTs are often public, as a licence or an anonymous key is.
func serviceAccountTokenLength(text string) int {
	if match := webToken.FindStringSubmatch(text); match != nil {
		if claims, _ := base64.RawURLEncoding.DecodeString(match[1]); strings.Contains(string(claims), "system:serviceaccount:") {
			return len(match[0])
		}
	}
	return 0
}
