package helm

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// The attempts at a call's result are numbered.
const (
	// baseline is the result that all others are compared with.
	baseline = iota
	// opposite is as unlike the baseline as can be.
	opposite
	// extreme is the other end of the range, for a number or a time.
	extreme
	// firstSample and the attempts after it go through all the results if there are at most maxOutcomes. Otherwise they are arbitrary.
	firstSample
)

const maxOutcomes = 1024

// draw chooses the result of one call in a probe's render. It depends on nothing but its fields, so every run reaches the same verdict.
// These results are only compared, and never published.
type draw struct {
	// seed identifies the call.
	seed    string
	attempt int
}

func (d draw) source(attempt int) *rand.ChaCha8 {
	return rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, d.seed, " ", attempt)))
}

// integer returns a number below count.
func (d draw) integer(count int) int {
	first := rand.New(d.source(baseline)).IntN(count)
	// The ends of the range are the most likely to cross a threshold in the template.
	near, far := 0, count-1
	if first > far-first {
		near, far = far, near
	}
	switch {
	case d.attempt < firstSample:
		return []int{baseline: first, opposite: far, extreme: near}[d.attempt]
	case count <= maxOutcomes:
		return (first + 1 + d.attempt - firstSample) % count
	}
	return rand.New(d.source(d.attempt)).IntN(count)
}

// alphabet is what a function draws text from.
type alphabet struct {
	all string
	// plain has a few characters of each class. Text that takes them in turn never changes the meaning of the YAML around it.
	plain []string
}

func alphabetOf(function string) (_ alphabet, drawsText bool) {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	plain := []string{"abcdghijk", "PQRSUVWXZ", "123456789", "_./+"}
	switch function {
	case "randNumeric":
		return alphabet{digits, plain[2:3]}, true
	case "randAlpha":
		return alphabet{letters, plain[:2]}, true
	case "randAlphaNum":
		return alphabet{letters + digits, plain[:3]}, true
	case "randAscii":
		return alphabet{letters + digits + " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", plain}, true
	}
	return alphabet{}, false
}

// outcomes returns the number of texts of a length, or some number over maxOutcomes.
func (a alphabet) outcomes(length int) int {
	count := 1
	for ; length > 0 && count <= maxOutcomes; length-- {
		count *= len(a.all)
	}
	return count
}

func (d draw) text(a alphabet, length int) string {
	text, number := make([]byte, length), d.attempt-firstSample
	first, own := rand.New(d.source(baseline)), rand.New(d.source(d.attempt))
	for i := range text {
		switch {
		case d.attempt < firstSample:
			class := a.plain[(i+d.attempt)%len(a.plain)]
			text[i] = class[(first.IntN(len(class))+d.attempt)%len(class)]
		case a.outcomes(length) <= maxOutcomes:
			text[i], number = a.all[number%len(a.all)], number/len(a.all)
		default:
			text[i] = a.all[own.IntN(len(a.all))]
		}
	}
	return string(text)
}

func (d draw) bytes(count int) []byte {
	data := make([]byte, count)
	if d.attempt != opposite {
		_, _ = d.source(d.attempt).Read(data) // It never fails.
		return data
	}
	for i, b := range (draw{d.seed, baseline}).bytes(count) {
		data[i] = ^b
	}
	return data
}

func (d draw) base64(count int) string { return base64.StdEncoding.EncodeToString(d.bytes(count)) }

func (d draw) uuid() string {
	b := d.bytes(16)
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// time returns the time of an attempt, given the baseline's.
func (d draw) time(first time.Time) time.Time {
	switch d.attempt {
	case baseline:
		return first
	case opposite:
		// This changes every part of a date: year, month, day, weekday, hour, minute and second.
		return first.Add(400*24*time.Hour + 13*time.Hour + 31*time.Minute + 17*time.Second + 123456789)
	case extreme:
		return first.AddDate(200, 0, 0)
	case firstSample:
		return first.AddDate(-50, 0, 0)
	}
	return first.Add(time.Duration(rand.New(d.source(d.attempt)).Int64N(int64(10 * 365 * 24 * time.Hour))))
}

// reorder reverses the items, and in the attempts after that puts each of them first in turn.
func reorder[T any](d draw, items []T) []T {
	switch {
	case d.attempt == baseline:
	case d.attempt == opposite:
		slices.Reverse(items)
	case d.attempt <= len(items):
		return slices.Concat(items[d.attempt-1:], items[:d.attempt-1])
	default:
		rand.New(d.source(d.attempt)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	return items
}
