package application

import "testing"

// Each expected number is the first 16 hex digits of the name's SHA-256, modulo 7, plus 1.
func TestShardAssignmentNeverChanges(t *testing.T) {
	for cluster, want := range map[string]uint64{"in-cluster": 7, "prod-east": 5, "prod-west": 1, "東京": 6} {
		for number := uint64(1); number <= 7; number++ {
			if got := (Shard{number, 7}).Has(cluster); got != (number == want) {
				t.Errorf("shard %d/7 has %s: %v", number, cluster, got)
			}
		}
	}
}

func TestShardFlag(t *testing.T) {
	for text, want := range map[string]Shard{
		"1/1": {1, 1}, "4/4": {4, 4}, "08/10": {8, 10}, "2 / 3\r": {2, 3},
		"": {}, "/": {}, "1": {}, "/4": {}, "0/4": {}, "5/4": {}, "-1/4": {}, "1/0": {}, "1/2/3": {}, "１/２": {}, "1/99999999999": {},
	} {
		var got Shard
		if err := got.Set(text); got != want || (err != nil) != (want == Shard{}) {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
}
