package helm

import (
	"path"
	"regexp"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const maxArchiveDepth = 16

var (
	// Helm's loader parses the files that match parsedFile and unpacks those that match packedChart, in every subchart too.
	parsedFile  = regexp.MustCompile(`^(charts/[^_./][^/]*/)*(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.yaml)$`)
	packedChart = regexp.MustCompile(`^(charts/[^_./][^/]*/)*charts/[^_./][^/]*\.tgz$`)
)

// checkLimits rejects a chart that would expand too much when loaded. Helm only limits each archive separately, and not YAML.
func (b *bundle) checkLimits() error {
	remaining := archive.MaxDecompressedChartSize
	var visit func(files []*loader.BufferedFile, within string, depth int) error
	visit = func(files []*loader.BufferedFile, within string, depth int) error {
		for _, file := range files {
			name := path.Join(within, file.Name)
			if remaining -= int64(len(file.Data)); remaining < 0 || depth > maxArchiveDepth {
				return finding.Errorf(ruleChart, "with its subcharts unpacked, the chart is over the limit of %d MiB, or of %d nested archives",
					archive.MaxDecompressedChartSize>>20, maxArchiveDepth).At(b.inRepository(within), 0).Fix("Look for a subchart that is too large or nested too deeply.")
			}
			var err error
			if parsedFile.MatchString(file.Name) {
				err = b.checkYAML(b.inRepository(name), file.Data)
			} else if packedChart.MatchString(file.Name) {
				// Helm's loader reports an unreadable archive later.
				inner, _ := unpack(file.Data)
				err = visit(inner, name, depth+1)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visit(b.Files, "", 0)
}

func (b *bundle) checkYAML(name string, text []byte) error {
	documents, _ := b.Engine.dialect().documentsOf(name, text) // The loader reports a file that can't be split.
	for _, document := range documents {
		if err := yamlfile.CheckLimits(name, document.Text); err != nil {
			return err
		}
	}
	return nil
}
