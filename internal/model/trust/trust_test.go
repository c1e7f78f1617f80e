package trust

import "testing"

func TestMayBeLocal(t *testing.T) {
	for want, urls := range map[bool][]string{
		true: {
			"/builds/payroll", "../payroll", "payroll", ".", "~/payroll", "./a:b", "/builds/a:b", `C:\builds`, "C:/builds", `\\server\share`,
			"file:///builds/payroll", "FILE:///builds/payroll", "file://localhost/builds/payroll", "file:/builds", "git+file://builds/payroll",
			"ssh:///builds/payroll", "hg::/builds/payroll", "ext::sh -c true",
			"https://git.example.com/../payroll", "https://git.example.com/%2E%2e%2fpayroll", "git@example.com:../payroll",
		},
		false: {
			"https://git.example.com/team/ops.git", "http://127.0.0.1:8080/ops", "ssh://git@example.com:2222/ops", "git://example.com/ops",
			"git@example.com:team/ops.git", "example.com:/srv/ops", "git@[::1]:ops", "oci://example.com/charts", "s3://bucket/charts",
			"https://example.com/a..b/file",
		},
	} {
		for _, url := range urls {
			if MayBeLocal(url) != want {
				t.Errorf("MayBeLocal(%q) is not %v", url, want)
			}
		}
	}
}
