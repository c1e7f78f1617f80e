package update

import (
	"testing"

	"github.com/sluice-run/sluice/internal/model/change"
)

func TestPredictsAroundPlaceholders(t *testing.T) {
	const a, b = "'<path:kv/a#a>'", "'<path:kv/a#b>'"
	service := func(ip, port string) string {
		return object("v1", "Service", "", "spec: {clusterIP: "+ip+", ports: [{port: "+port+"}]}")
	}
	frozen := func(data string) string { return object("v1", "Secret", "", "immutable: true, data: {"+data+"}") }
	for _, test := range []struct {
		before, after string
		want          change.Action
	}{
		{statefulSet("a", "1Gi", ""), statefulSet("a", a, ""), change.Update},
		{statefulSet("a", a, ""), statefulSet("a", "2Gi", ""), change.Update},
		{statefulSet("a", a, ""), statefulSet("b", b, ""), change.Restart},
		{statefulSet(a, "1Gi", ""), statefulSet(b, "1Gi", ""), change.Restart},
		{statefulSet("a", "1Gi", "replicas: "+a), statefulSet("a", "2Gi", "replicas: "+a), change.Refused},
		{statefulSet("a", a, "serviceName: a"), statefulSet("a", a, "serviceName: b"), change.Refused},
		{statefulSet("a", "1Gi", "serviceName: "+a), statefulSet("a", "1Gi", "serviceName: "+b), change.Update},
		{service("10.0.0.1", "80"), service(a, "80"), change.Update},
		{service("10.0.0.1", a), service("10.0.0.2", a), change.Refused},
		{frozen("a: " + a), frozen("a: " + b), change.Update},
		{frozen("a: " + a), frozen("a: " + a + ", b: " + b), change.Refused},
	} {
		if got := new(Predictor).Predict(parse(t, test.before), parse(t, test.after), Sync{}, nil); got.Action != test.want {
			t.Errorf("%s\n%s\ngot %v, want %v", test.before, test.after, got, test.want)
		}
	}
}
