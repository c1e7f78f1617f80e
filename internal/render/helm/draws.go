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
	// firstSample and the attempts after it are arbitrary.
	firstSample
)

// maxOutcomes is the most results that are tried one by one.
const maxOutcomes = 1024

// areFew reports whether a number of results can be tried one by one. The number is 0 if they can't be listed.
func areFew(outcomes int) bool { return 0 < outcomes && outcomes <= maxOutcomes }

// countOutcomes returns the number of ways to make some choices in a row, or some number over maxOutcomes.
func countOutcomes(choices int, options func(choice int) int) int {
	count := 1
	for i := 0; i < choices && count <= maxOutcomes; i++ {
		count *= options(i)
	}
	return count
}

// draw chooses the result of one call in a probe's render. It depends on nothing but its fields, so every run reaches the same verdict.
// These results are only compared, and never published.
type draw struct {
	// seed identifies the call.
	seed    string
	attempt int
	// outcome numbers the result, in a sample of a call that has few.
	outcome int
}

// inTurn returns a number below count. Each run of count samples has all of them, in an order of its own for each call and position.
func (d draw) inTurn(count, position int) int {
	sample := d.attempt - firstSample
	return rand.New(draw{seed: fmt.Sprint(d.seed, " at ", position)}.source(sample / count)).Perm(count)[sample%count]
}

func (d draw) source(attempt int) *rand.ChaCha8 {
	return rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, d.seed, " ", attempt)))
}

// integer returns one of the count numbers that start at low.
func (d draw) integer(low, count int) int {
	first := rand.New(d.source(baseline)).IntN(count)
	// The ends of the range are the most likely to cross a threshold in the template.
	near, far := 0, count-1
	if first > far-first {
		near, far = far, near
	}
	switch {
	case d.attempt < firstSample:
		return low + []int{baseline: first, opposite: far, extreme: near}[d.attempt]
	case areFew(count):
		return low + d.outcome
	case (d.attempt-firstSample)%2 == 0:
		// Templates single out small numbers, so half of the samples are those nearest to zero.
		const small = samples / 2
		return min(max(low, -small/4), low+count-small) + (d.attempt-firstSample)/2%small
	}
	return low + rand.New(d.source(d.attempt)).IntN(count)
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
	return countOutcomes(length, func(int) int { return len(a.all) })
}

func (d draw) text(a alphabet, length int) string {
	text, number, first := make([]byte, length), d.outcome, rand.New(d.source(baseline))
	for i := range text {
		switch {
		case d.attempt < firstSample:
			class := a.plain[(i+d.attempt)%len(a.plain)]
			text[i] = class[(first.IntN(len(class))+d.attempt)%len(class)]
		case areFew(a.outcomes(length)):
			text[i], number = a.all[number%len(a.all)], number/len(a.all)
		default:
			text[i] = a.all[d.inTurn(len(a.all), i)]
		}
	}
	return string(text)
}

func (d draw) bytes(count int) []byte {
	if count == 1 && d.attempt >= firstSample {
		return []byte{byte(d.outcome)}
	}
	data := make([]byte, count)
	if d.attempt != opposite {
		_, _ = d.source(d.attempt).Read(data) // It never fails.
		return data
	}
	for i, b := range (draw{seed: d.seed}).bytes(count) {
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

// orders returns the number of ways to order some items, or some number over maxOutcomes.
func orders(items int) int { return countOutcomes(items, func(i int) int { return i + 1 }) }

func (d draw) shuffle(text string) string {
	letters, number := []rune(text), d.outcome
	if d.attempt < firstSample || !areFew(orders(len(letters))) {
		return string(reorder(d, letters))
	}
	for i := range letters {
		j := number % (i + 1)
		letters[i], letters[j], number = letters[j], letters[i], number/(i+1)
	}
	return string(letters)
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
