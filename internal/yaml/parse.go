// Package yaml reads and writes YAML with the meaning that it has to Heat, which uses PyYAML:
// version 1.1, where yes is a boolean and 0755 is octal.
package yaml

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// Limits on one document.
const (
	MaxSize  = 4 << 20
	maxDepth = 100
	// maxAliased bounds what aliases may add to a document, in the units of subtree.weight.
	maxAliased = 32 << 20
)

// Parse reads one JSON or YAML document, and gives every value and key its position in file.
// An empty document is null. Keys are text, spelt as in JSON, and the last of a repeated key wins.
// Errors never quote the document, which may hold secrets.
func Parse(file string, data []byte) (value.Value, error) { return parse(file, data, nil) }

// ParseStrict is Parse for Damper's own files, where a key that is repeated in one map is a fault.
// It still returns the value beside such faults.
func ParseStrict(file string, data []byte) (value.Value, error) {
	var repeats repeatedKeys
	v, err := parse(file, data, &repeats)
	if err != nil {
		return v, err
	}
	return v, repeats.Err()
}

// repeatedKeys gathers the faults of ParseStrict. A nil one looks for none.
type repeatedKeys struct{ diag.List }

func (r *repeatedKeys) check(entries []value.Entry) {
	if r == nil {
		return
	}
	lines := make(map[string]int, len(entries))
	for _, entry := range entries {
		if line, repeated := lines[entry.Key]; repeated {
			r.Addf(entry.Pos, "%q is already set on line %d", entry.Key, line)
		} else {
			lines[entry.Key] = entry.Pos.Line
		}
	}
}

func parse(file string, data []byte, repeats *repeatedKeys) (value.Value, error) {
	if len(data) > MaxSize {
		return value.Null, diag.Errorf(diag.Pos{File: file}, "the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, err := decodeText(file, data)
	if err != nil {
		return value.Null, err
	}
	if json.Valid([]byte(text)) {
		return parseJSON(file, text, repeats)
	}
	return parseYAML(file, text, repeats)
}

// decodeText returns data as UTF-8 with no byte order mark, and with lines that end in \n.
func decodeText(file string, data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return "", diag.Errorf(diag.Pos{File: file}, "the file is not text: %v", err)
	}
	if !utf8.Valid(data) {
		return "", diag.Errorf(diag.Pos{File: file, Line: firstInvalidLine(data)}, "the text is not UTF-8; save the file as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func firstInvalidLine(data []byte) int {
	number := 1
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	return number
}

func tooDeep(pos diag.Pos) error {
	return diag.Errorf(pos, "values are nested deeper than the limit of %d", maxDepth)
}
