package runtimes

import "os"

// CACertificatesPath is the first path where Go looks for trusted certificates on Linux.
const CACertificatesPath = "/etc/ssl/certs/ca-certificates.crt"

// CACertificates returns the certificates that this machine trusts, for a container that has nothing but Sluice.
// There may be none. Only a policy that makes HTTPS requests needs them, and it then reports its own error.
func CACertificates() []byte {
	// After Debian's path come Fedora's, SUSE's and Alpine's.
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), CACertificatesPath, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if certificates, err := os.ReadFile(path); err == nil {
			return certificates
		}
	}
	return nil
}
