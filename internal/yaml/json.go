package yaml

import (
	"encoding/json"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// jsonReader reads JSON as JSON, because YAML 1.1 takes 1e3 for text and refuses tabs and some escapes.
type jsonReader struct {
	decoder *json.Decoder
	text    string
	repeats *repeatedKeys
	offset  int64
	pos     diag.Pos
}

func parseJSON(file, text string, repeats *repeatedKeys) (value.Value, error) {
	r := jsonReader{decoder: json.NewDecoder(strings.NewReader(text)), text: text, repeats: repeats, pos: diag.Pos{File: file, Line: 1}}
	r.decoder.UseNumber()
	return r.read(0)
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.decoder.Token()
	r.pos.Line += strings.Count(r.text[r.offset:r.decoder.InputOffset()], "\n")
	r.offset = r.decoder.InputOffset()
	if number, ok := token.(json.Number); ok && len(number) > longestNumber {
		return nil, numberTooLong(r.pos)
	}
	return token, err
}

func (r *jsonReader) read(depth int) (value.Value, error) {
	token, err := r.next()
	pos := r.pos
	opening, nested := token.(json.Delim)
	if err != nil || !nested {
		return value.Of(token).At(pos), err
	}
	if depth >= maxDepth {
		return value.Null, tooDeep(pos)
	}
	var items []value.Value
	for r.decoder.More() {
		item, err := r.read(depth + 1)
		if err != nil {
			return value.Null, err
		}
		items = append(items, item)
	}
	if _, err := r.next(); err != nil || opening == '[' {
		return value.List(items...).At(pos), err
	}
	entries := make([]value.Entry, len(items)/2)
	for i := range entries {
		entries[i] = value.Entry{Key: items[2*i].Text(), Value: items[2*i+1], Pos: items[2*i].Pos()}
	}
	r.repeats.check(entries)
	return value.Map(entries...).At(pos), nil
}
