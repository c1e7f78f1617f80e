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
	// Helm's loader parses the first kind and unpacks the second, in a chart and in each subchart.
	parsedFile  = regexp.MustCompile(`^(charts/[^_./][^/]*/)*(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.yaml)$`)
	packedChart = regexp.MustCompile(`^(charts/[^_./][^/]*/)*charts/[^_./][^/]*\.tgz$`)
)

// checkLimits refuses what would swell as it loads. Helm bounds each archive alone, and no YAML.
func (b *bundle) checkLimits() error {
	room := archive.MaxDecompressedChartSize
	var visit func(files []*loader.BufferedFile, within string, depth int) error
	visit = func(files []*loader.BufferedFile, within string, depth int) error {
		for _, file := range files {
			name := path.Join(within, file.Name)
			if room -= int64(len(file.Data)); room < 0 || depth > maxArchiveDepth {
				return finding.Errorf(ruleChart, "with its subcharts unpacked, the chart is over the limit of %d MiB, or of %d archives one inside another",
					archive.MaxDecompressedChartSize>>20, maxArchiveDepth).At(b.inRepository(within), 0).Fix("Look for a subchart that holds more than it should.")
			}
			var err error
			if parsedFile.MatchString(file.Name) {
				err = b.checkYAML(b.inRepository(name), file.Data)
			} else if packedChart.MatchString(file.Name) {
				// The loader says what is wrong with an archive that can't be read.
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
