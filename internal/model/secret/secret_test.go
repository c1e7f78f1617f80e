package secret

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

const madeUp = "plum-Tractor-8812"

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return b64(out.String())
}

// randomText returns the same letters and digits on each run.
func randomText(length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random, text := rand.New(rand.NewPCG(1, uint64(length))), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func binaryKey() string {
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(randomText(ed25519.SeedSize))))
	return string(der)
}

func armoured(kind, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
}

func objectOf(t testing.TB, text string) *manifest.Document {
	t.Helper()
	documents, err := manifest.ParseStream([]byte(strings.ReplaceAll(text, "PW", madeUp)))
	if err != nil || len(documents) != 1 {
		t.Fatalf("%s: %d documents, %v", text, len(documents), err)
	}
	return documents[0]
}

func describeMatches(matches []Match) string {
	var lines []string
	for _, match := range matches {
		lines = append(lines, [...]string{"data", "malformed", "embedded", "key", "token", "copy"}[match.Class]+" "+match.Field)
	}
	return strings.Join(slices.Compact(lines), ", ")
}

const (
	topSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	wrapper   = "apiVersion: example.com/v1\nkind: Wrapper\nmetadata: {name: w}\n"
)

func TestScanDocument(t *testing.T) {
	around := func(data string) string {
		return wrapper + "spec: {apiVersion: v1, kind: Secret, metadata: {name: db}, " + data + "}"
	}
	withValue := func(value string) string { return around("stringData: {password: " + strconv.Quote(value) + "}") }
	inText := func(text string) string { return wrapper + "text: " + strconv.Quote(text) }
	template := func(parameter, entry string) string {
		return "apiVersion: template.openshift.io/v1\nkind: Template\nmetadata: {name: t}\nparameters: [" + parameter + "]\nobjects: [{kind: Secret, metadata: {name: db}, stringData: {" + entry + "}}]"
	}
	asYAML := topSecret + "stringData:\n  password: " + madeUp + "\n"
	asJSON := `{"apiVersion":"v1","data":{"password":"` + b64(madeUp) + `"},"kind":"Secret","metadata":{"name":"db"}}`
	for name, test := range map[string]struct{ text, want string }{
		"stringData":            {asYAML, "data stringData.password"},
		"data":                  {asJSON, "data data.password"},
		"a password in a URL":   {topSecret + "stringData: {url: 'postgres://shop:PW@db'}", "data stringData.url"},
		"a lower-case kind":     {"apiVersion: v1\nkind: secret\nstringData: {a: PW}", "malformed stringData.a"},
		"a misspelt kind":       {"apiVersion: v1\nkind: Secrets\nstringData: {a: PW}", "malformed stringData.a"},
		"a group":               {"apiVersion: core/v1\nkind: Secret\nstringData: {a: PW}", "malformed stringData.a"},
		"a group of Kubernetes": {"apiVersion: core.k8s.io/v1\nkind: Secret\nstringData: {a: PW}", "malformed stringData.a"},
		"no apiVersion":         {"kind: Secret\nstringData: {a: PW}", "data stringData.a"},
		"no kind":               {"metadata: {name: db}\ndata: {a: " + b64(madeUp) + "}", "malformed data.a"},
		"under metadata":        {"apiVersion: v1\nkind: Secret\nmetadata: {name: db, stringData: {a: PW}}", "malformed metadata.stringData.a"},
		"under labels":          {"apiVersion: v1\nkind: Secret\nmetadata: {labels: {a: b, data: {a: PW}}}", "malformed metadata.labels.data.a"},
		"under spec":            {topSecret + "spec: {data: {a: PW}}", "malformed spec.data.a"},
		"a misspelt field":      {topSecret + "string_data: {a: PW}", "malformed string_data.a"},
		"a lost indent":         {topSecret + "stringData:\npassword: PW", "malformed password"},
		"data as text":          {topSecret + "stringData: password=PW", "malformed stringData"},
		"data as a list":        {topSecret + "data: [{password: PW}]", "malformed data[0].password"},
		"a value in its key":    {topSecret + "stringData: {password:PW}", "malformed stringData"},
		"misplaced labels":      {topSecret + "labels: {a: b}\nnamespace: shop", ""},
		"another group's kind":  {"apiVersion: secrets.example.com/v1\nkind: Secret\nspec: {region: east}", ""},
		"last applied":          {"apiVersion: v1\nkind: Secret\nmetadata: {annotations: {last: '" + asJSON + "'}}", "embedded metadata.annotations.last"},
		"an object":             {withValue(madeUp), "embedded spec.stringData.password"},
		"a SecretList":          {wrapper + "spec: {kind: SecretList, items: [{data: {a: " + b64(madeUp) + "}}]}", "embedded spec.items[0].data.a"},
		"Kyverno":               {wrapper + "generate: {kind: Secret, name: db, data: {type: Opaque, data: {a: " + b64(madeUp) + "}}}", "embedded generate.data.data.a"},
		"Kyverno, a variable":   {wrapper + "generate: {kind: Secret, name: db, data: {type: Opaque, data: {a: '{{ request.object.data.a }}'}}}", ""},
		"Kyverno, a pattern":    {withValue("?*"), ""},
		"a chart's values":      {wrapper + "values: {secrets: {db: {stringData: {a: PW}}}}", "embedded values.secrets.db.stringData.a"},
		"a plain SopsSecret":    {"apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nspec: {secretTemplates: [{name: db, data: {a: " + b64(madeUp) + "}}]}", "embedded spec.secretTemplates[0].data.a"},
		"a SopsSecret":          {"apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nspec: {secretTemplates: [{stringData: {a: 'ENC[AES256_GCM,data:" + randomText(40) + ",type:str]'}}]}", ""},
		"a parameter's value":   {template("{name: PASS, value: PW}", "a: '${PASS}'"), "embedded parameters[0].value"},
		"a generated parameter": {template("{name: PASS, generate: expression}, {name: DB, value: shop}", "a: '${PASS}', database-name: '${DB}'"), ""},
		"a hub template":        {withValue(`{{hub fromSecret "" "db" "password" hub}}`), ""},
		"a literal in one":      {withValue(`{{hub "PW" | base64enc hub}}`), "embedded spec.stringData.password"},
		"a template in a URL":   {withValue("postgres://shop:{{ .password }}@db"), ""},
		"a literal beside one":  {withValue("postgres://shop:PW@{{ .host }}"), "embedded spec.stringData.password"},
		"a literal before one":  {withValue("PW{{ .suffix }}"), "embedded spec.stringData.password"},
		"a user beside one":     {around("stringData: {username: shop, password: '{{ .password }}'}"), ""},
		"a webhook's reference": {around("data: {a: " + b64("vault:secret/data/db#password") + "}"), ""},
		"a certificate":         {withValue(armoured("CERTIFICATE", randomText(300))), ""},
		"a reference":           {wrapper + "spec: {from: {kind: Secret, name: db, key: password}}", ""},
		"a definition":          {"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\ndescription: " + strconv.Quote(asYAML), ""},
		"a schema":              {wrapper + "spec: {properties: {stringData: {type: object}}}", ""},
		"YAML":                  {inText("kind: ConfigMap\n---\n" + asYAML), "embedded text"},
		"YAML with CRLF":        {inText(strings.ReplaceAll(asYAML, "\n", "\r\n")), "embedded text"},
		"JSON":                  {inText(asJSON), "embedded text"},
		"text in text":          {inText("extraObjects:\n- " + strconv.Quote(asYAML)), "embedded text"},
		"base64":                {inText(b64(asYAML)), "embedded text"},
		"gzip":                  {inText(gzipped(asJSON)), "embedded text"},
		"a script":              {inText("set -e\nkubectl apply -f - <<EOF\n" + asYAML + "EOF\necho done: ok"), "embedded text"},
		"JSON in a script":      {inText("echo '" + asJSON + "' | kubectl apply -f -"), "embedded text"},
		"a script's variable":   {inText("kubectl apply -f - <<EOF\n" + topSecret + "data:\n  a: $(cat /run/a | base64)\n  b: $b\n  c: ${C}\nEOF"), ""},
		"a template":            {inText("{{ range .all }}\n- kind: Secret\n  metadata:\n    name: {{ .name }}-db\n  stringData:\n    a: PW\n{{ end }}"), "embedded text"},
		"two branches":          {inText(topSecret + "stringData:\n{{ if .a }}\n  a: PW\n{{ else }}\n  a: {{ .b }}\n{{ end }}"), "embedded text"},
		"only actions":          {inText("{{ range .all }}\n" + topSecret + "data:\n  a: {{ fromSecret \"a\" \"b\" \"c\" }}\n{{ end }}"), ""},
		"copied data":           {inText(topSecret + "data: '{{hub copySecretData \"a\" \"b\" hub}}'"), ""},
		"a tabbed script":       {inText("cat <<-EOF\n\t" + strings.ReplaceAll(topSecret+"data:\n  a: "+b64(madeUp)+"\nEOF", "\n", "\n\t")), "embedded text"},
		"printf":                {inText("printf " + strconv.Quote(asYAML) + " | kubectl apply -f -"), "embedded text"},
		"a dictionary":          {inText("apply({'kind': 'Secret', 'stringData': {'a': 'PW'}})\nexit(0)"), "embedded text"},
		"a brace in a value":    {inText(`post '{"kind":"Secret","stringData":{"a":"}","b":"PW"}}'`), "embedded text"},
		"a data URL":            {inText("data:," + url.PathEscape(asYAML)), "embedded text"},
		"kubectl":               {inText("kubectl create secret generic db \\\n --from-literal=password=PW"), "embedded text"},
		"kubectl, a variable":   {inText(`kubectl create secret generic db --from-literal=user=Shop2024 --from-literal=password="$Pass_2024"`), ""},
		"a default":             {withValue(`{{ .password | default "PW" }}`), "embedded spec.stringData.password"},
		"a shell's default":     {withValue("${PASSWORD:-PW}"), "embedded spec.stringData.password"},
		"an empty default":      {withValue(`{{ .password | default "" }}`), ""},
		"Ansible's ciphertext":  {withValue("$ANSIBLE_VAULT;1.1;AES256\n" + fmt.Sprintf("%x", randomText(40))), ""},
		"a sealed template":     {"kind: SealedSecret\nspec: {template: {data: {password: PW, user: Shop2024, token: '{{ .token }}', auth: basic}}}", "embedded spec.template.data.password"},
		"an external template":  {"kind: ExternalSecret\nspec: {target: {template: {data: {password: PW}}}}", "embedded spec.target.template.data.password"},
		"AWS's secret half":     {wrapper + "env: [{name: AWS_SECRET_ACCESS_KEY, value: " + randomText(40) + "}]", "token env[0].value"},
		"a commit":              {wrapper + "env: [{name: COMMIT, value: " + randomText(40) + "}]", ""},
		"a web key":             {wrapper + "jwk: {kty: EC, d: " + randomText(43) + "}", "key jwk.d"},
		"a key":                 {inText(armoured("PRIVATE KEY", binaryKey())), "key text"},
		"an AWS key":            {wrapper + "id: AKIA" + strings.ToUpper(randomText(16)), "token id"},
		"only its id":           {wrapper + "id: AKIA" + strings.ToUpper(randomText(16)) + "\nsecretAccessKeySecretRef: {name: aws}", ""},
		"a token as a key":      {wrapper + "users: {ghp" + "_" + randomText(36) + ": admin}", "token users"},
	} {
		d := objectOf(t, test.text)
		scan := ScanDocument(d)
		if got := describeMatches(scan.Matches); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		hasPassword := test.want != "" && !strings.HasPrefix(test.want, "key") && !strings.HasPrefix(test.want, "token")
		if hasPassword && !slices.Contains(Values(d), madeUp) {
			t.Errorf("%s: the values %q lack the password", name, Values(d))
		}
		if len(scan.Matches) == 0 != (test.want == "") {
			t.Errorf("%s: the matches are %v", name, scan.Matches)
		}
	}
}

func TestSpans(t *testing.T) {
	key, github := armoured("PRIVATE KEY", binaryKey()), "ghp"+"_"+randomText(36)
	begin, end := "-----BEGIN RSA PRIVATE"+" KEY-----", "-----END RSA PRIVATE"+" KEY-----"
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"system:serviceaccount:a:b"}`))
	for name, test := range map[string]struct{ text, want string }{
		"PKCS 8":             {key, "a private key"},
		"OpenSSH":            {armoured("OPENSSH PRIVATE KEY", "openssh-key-v1"+strings.Repeat("\x00", 40)+randomText(200)), "a private key"},
		"PGP":                {armoured("PGP PRIVATE KEY BLOCK", randomText(400)), "a private key"},
		"with headers":       {begin + "\nProc-Type: 4,ENCRYPTED\n\n" + randomText(64) + "\n" + end, "a private key"},
		"cut short":          {begin + "\n" + randomText(64), "a private key"},
		"folded":             {strings.ReplaceAll(key, "\n", " "), "a private key"},
		"a service account":  {`{"private_key": ` + strconv.Quote(key) + "}", "a private key"},
		"a kubeconfig":       {"user:\n  client-key-data: " + b64(key), "a private key"},
		"wrapped base64":     {armoured("FILE", "# A key, after a comment that moves its first line.\n"+key), "a private key"},
		"base64 twice":       {b64(b64(key)), "a private key"},
		"DER":                {b64(binaryKey()), "a private key"},
		"age":                {"AGE-SECRET" + "-KEY-1" + strings.ToUpper(randomText(58)), "an age private key"},
		"in a data URL":      {"data:," + url.PathEscape(key), "a private key"},
		"in a form":          {url.QueryEscape(key), "a private key"},
		"escaped slashes":    {begin + strings.Repeat(randomText(20)+`\/`, 6) + end, "a private key"},
		"a web key":          {`{"kty":"EC","d":"` + randomText(43) + `"}`, "a private JSON Web Key"},
		"another d":          {`{"d":"` + randomText(43) + `"}`, ""},
		"WireGuard":          {"PrivateKey = " + randomText(43) + "=", "a WireGuard private key"},
		"a keystore":         {b64(javaKeystore + randomText(40) + keyIdentifiers[2]), "a private key"},
		"a truststore":       {b64(javaKeystore + randomText(40)), ""},
		"AWS's secret half":  {"aws_secret_access_key = " + randomText(40), "an AWS secret access key"},
		"after an example":   {"ghp" + "_" + strings.Repeat("x", 36) + " " + github, "a GitHub token"},
		"a certificate":      {armoured("CERTIFICATE", randomText(400)), ""},
		"a bare line":        {"Starts with " + begin + ", and has the checksum " + randomText(64), ""},
		"an excerpt":         {begin + "\n" + randomText(64) + "\n...\n" + end, ""},
		"a placeholder":      {begin + "\n" + strings.Repeat("x", 64) + "\n" + end, ""},
		"a template":         {begin + "\n{{ .key }}\n" + end, ""},
		"GitHub":             {"https://bot:" + github + "@example.com", "a GitHub token"},
		"after an escape":    {`a\n` + github, "a GitHub token"},
		"in gzip":            {gzipped("token: " + github), "a GitHub token"},
		"in basic auth":      {"Basic " + b64("bot:"+github), "a GitHub token"},
		"GitLab":             {"glpat" + "-" + randomText(20), "a GitLab token"},
		"Slack":              {"xoxb" + "-123456789012-1234567890123-" + randomText(24), "a Slack token"},
		"a webhook":          {"https://hooks.slack" + ".com/services/T024BE7LD/B01J5K2M3/" + randomText(24), "a Slack webhook"},
		"AWS":                {"AKIA" + strings.ToUpper(randomText(16)), "an AWS access key"},
		"a JWT of a cluster": {"eyJhbGci" + "OiJSUzI1NiJ9." + claims + "." + randomText(80), "a service account token"},
		"another JWT":        {"eyJhbGci" + "OiJSUzI1NiJ9.e30." + randomText(80), ""},
		"AWS's example":      {"AKIA" + "IOSFODNN7EXAMPLE", ""},
		"a row of x":         {"ghp" + "_" + strings.Repeat("x", 36), ""},
		"the alphabet":       {"ghp" + "_abcdefghijklmnopqrstuvwxyz0123456789", ""},
		"a name":             {"glrt" + "-runner-registration-settings", ""},
		"inside a word":      {"a" + github, ""},
		"a cut escape":       {`\u00`, ""},
	} {
		var got []string
		for _, span := range Spans(test.text) {
			got = append(got, span.What)
			if rest := test.text[:span.Start] + test.text[span.End:]; len(Spans(rest)) > 0 || len(rest) > 60 {
				t.Errorf("%s: the span leaves %q", name, rest)
			}
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCopies(t *testing.T) {
	const odd = `a&b"c<d>/9 'Z`
	for name, test := range map[string]struct{ entries, other, want string }{
		"in a string":             {"password: PW", "a: 'host=db password=PW'", "copy a"},
		"in a list":               {"password: PW", "args: [--auth, PW]", "copy args[1]"},
		"as a key":                {"password: PW", "a: {PW: admin}", "copy a"},
		"in base64":               {"password: PW", "a: " + b64("me:"+madeUp), "copy a"},
		"in gzip":                 {"password: PW", "a: " + gzipped("x "+madeUp), "copy a"},
		"in hex":                  {"password: PW", fmt.Sprintf("a: x%x", madeUp), "copy a"},
		"escaped in a URL":        {"password: " + strconv.Quote(odd), "a: 'db?p=a%26b%22c%3Cd%3E%2F9+%27Z'", "copy a"},
		"escaped in JSON":         {"password: " + strconv.Quote(odd), "a: " + strconv.Quote(strconv.Quote(odd)), "copy a"},
		"a number":                {"pin: '48151623'", "pin: 48151623", "copy pin"},
		"under any key":           {"value: PW", "a: PW", "copy a"},
		"out of a URL":            {"url: 'postgres://shop:PW@db'", "a: PW", "copy a"},
		"out of a file":           {`config.yaml: "host: db\nclientSecret: PW\n"`, "a: PW", "copy a"},
		"escaped in lower case":   {"password: " + strconv.Quote(odd), "a: 'db?p=a%26b%22c%3cd%3e/9%20%27Z'", "copy a"},
		"a UUID":                  {"API: 3f2b8c1e-9a4d-4e7b-b1c2-77d0a1c95e3b, host: db", "a: 3f2b8c1e-9a4d-4e7b-b1c2-77d0a1c95e3b", "copy a"},
		"random letters":          {"dsn: qhzkvtrmwoxbdfjlap, host: db", "a: qhzkvtrmwoxbdfjlap", "copy a"},
		"the only value":          {"dsn: correct horse battery", "a: correct horse battery", "copy a"},
		"named like a key":        {"password: my-super-secret", "a: login my-super-secret", "copy a"},
		"a reference's key":       {"password: admin-password", "secretKeyRef: {name: other, key: admin-password}", ""},
		"a first slash":           {"password: /k3Vq9ZxT7mWb2", "a: /k3Vq9ZxT7mWb2", "copy a"},
		"short and mixed":         {"password: 'Xk9#mQ2'", "args: [-a, 'Xk9#mQ2']", "copy args[1]"},
		"out of a header":         {"Authorization: Bearer PW", "a: PW", "copy a"},
		"out of a pair":           {"auth: 'shop:PW'", "a: PW", "copy a"},
		"out of a registry login": {`.dockerconfigjson: '{"auths":{"r":{"auth":"` + b64("shop:"+madeUp) + `"}}}'`, "a: PW", "copy a"},
		"a webhook's URL":         {"url: 'https://example.com/hooks/" + randomText(26) + "'", "a: 'https://example.com/hooks/" + randomText(26) + "'", "copy a"},
		"more settings":           {"TZ: America/Los_Angeles, OPTS: '-XX:+UseG1GC', source: 'git@example.com:Org/Shop2.git', peer: shop-database-primary", "a: America/Los_Angeles -XX:+UseG1GC git@example.com:Org/Shop2.git shop-database-primary", ""},
		"a passphrase":            {"password: correct-horse-battery", "a: login correct-horse-battery", "copy a"},
		"escaped by toJson":       {"password: " + strconv.Quote(odd), `a: '{"p":"a\u0026b\"c\u003cd\u003e/9 ''Z"}'`, "copy a"},
		"two lines":               {`password: "kD83hfTq0ZpLm\nsecond"`, `a: "kD83hfTq0ZpLm\nsecond"`, "copy a"},
		"two lines, any key":      {`blend: "kD83hfTq0ZpLm: #\n\tsecond"`, `a: "kD83hfTq0ZpLm: #\n\tsecond"`, "copy a"},
		"words under any key":     {"blend: kD83hfTq0ZpLm and more, host: db", "a: is kD83hfTq0ZpLm and more", "copy a"},
		"a sentence":              {"motd: 'Welcome, visitor 12!', host: db", "a: 'Welcome, visitor 12!'", ""},
		"a word in a URL":         {"password: postgres", "a: 'postgres://shop:postgres@db'", "copy a"},
		"a word in a variable":    {"password: hunter2", "env: [{name: DB_PASSWORD, value: hunter2}]", "copy env[0].value"},
		"a word after a flag":     {"password: hunter2", "args: [--password, hunter2]", "copy args[1]"},
		"a word elsewhere":        {"password: postgres", "image: postgres\nuser: postgres\nsecret: postgres\nexistingSecret: postgres", ""},
		"the name of a key":       {"password: password", "passwordSecret: {password: password}", ""},
		"the name of an object":   {"password: shop-database", "host: shop-database", ""},
		"settings":                {"username: Shop_User_2024, host: db-7f3a9.example.com, port: '5432', database: Shop2024Live", "a: Shop_User_2024 db-7f3a9.example.com 5432 Shop2024Live", ""},
		"unnamed settings":        {"primary: db-7f3a9.example.com, sink: 'https://a1b2c3.example.com/x'", "a: db-7f3a9.example.com https://a1b2c3.example.com/x", ""},
		"a line of a file":        {`config.yaml: "host: db-7f3a9.example.com\npassword: PW\n"`, "a: 'host: db-7f3a9.example.com'", ""},
		"a certificate":           {"ca.crt: " + strconv.Quote(armoured("CERTIFICATE", randomText(300))), "caBundle: " + b64(armoured("CERTIFICATE", randomText(300))), ""},
	} {
		other := objectOf(t, "kind: Wrapper\nmetadata: {name: shop-database}\n"+test.other)
		credentials := ScanDocument(objectOf(t, topSecret+"stringData: {"+test.entries+"}")).Credentials
		originals := NewOriginals(credentials, []manifest.Object{{Document: other}})
		if got := describeMatches(ScanDocument(other).Copies(other, originals)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestGzipWithinGzipIsOpenedOnlySoFar(t *testing.T) {
	text := gzipped(strings.Repeat(gzipped(strings.Repeat("a ", 1<<18))+" ", 200))
	size := 0
	for _, e := range encodings(text) {
		size += len(e.text)
	}
	if size == 0 || size > 2000*len(text) {
		t.Errorf("%d bytes became %d", len(text), size)
	}
}

func BenchmarkScanDocument(b *testing.B) {
	var definition strings.Builder
	definition.WriteString("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nproperties:\n")
	for i := 0; definition.Len() < 1<<20; i++ {
		fmt.Fprintf(&definition, "  requiredDuringSchedulingIgnoredDuringExecution%d: {type: string, description: 'The name of a Secret, with kind: Secret, that has a private key. It should start with BEGIN, as the docs say.'}\n", i)
	}
	d := objectOf(b, definition.String())
	b.SetBytes(int64(len(d.JSON)))
	for b.Loop() {
		if len(ScanDocument(d).Matches) > 0 {
			b.Fatal("the definition has no secret")
		}
	}
}

// This also compiles every pattern, which a run does only on meeting its prefix.
func TestPrefixAloneIsNoSecret(t *testing.T) {
	for _, shapes := range shapesByFirstByte {
		for _, s := range shapes {
			if length := s.length(s.prefix); length != 0 {
				t.Errorf("%q starts %s of %d bytes", s.prefix, s.what, length)
			}
		}
	}
}
