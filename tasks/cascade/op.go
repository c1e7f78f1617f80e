package cascade

import (
	"context"
	"encoding/json"

	"github.com/sluice-run/sluice/internal/render/helm"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// keysOp loads a chart and parses its templates. It gives helm.Keys as JSON, since gob can't carry values.
func keysOp() *worker.Op[string, []byte] {
	return worker.NewOp("cascade.keys", func(_ context.Context, chart string, files worker.Files) ([]byte, error) {
		keys, err := helm.ReadKeys(&helm.Package{ID: chart, Data: files[chart]})
		if err != nil {
			return nil, err
		}
		return json.Marshal(keys)
	}).Pure()
}

func readKeysOn(ctx context.Context, runtime worker.Runtime, chart *helm.Package) (keys *helm.Keys, err error) {
	encoded, err := keysOp().Call(ctx, runtime, chart.ID, worker.Files{chart.ID: chart.Data})
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &keys)
	return keys, err
}
