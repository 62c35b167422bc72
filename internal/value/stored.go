package value

import (
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"unicode/utf8"
)

// Stored is a Value whose JSON keeps its secrets and their marks. It is for encrypted storage alone.
type Stored Value

// storedForm has one field set for each kind, or none for null.
type storedForm struct {
	Bool    *bool         `json:"b,omitempty"`
	Int     *big.Int      `json:"i,omitempty"`
	Float   string        `json:"f,omitempty"`
	Text    *string       `json:"t,omitempty"`
	Bytes   []byte        `json:"x,omitempty"` // text that is not UTF-8, which JSON would garble
	Items   *[]storedForm `json:"l,omitempty"`
	Keys    *[]string     `json:"k,omitempty"` // with Items, a map
	Secrets []span        `json:"spans,omitempty"`
	Secret  bool          `json:"secret,omitempty"`
}

// MarshalJSON fails on a value that is not wholly known.
func (s Stored) MarshalJSON() ([]byte, error) {
	if s.partial {
		return nil, errors.New("cannot store a value that is not known yet")
	}
	return json.Marshal(store(Value(s)))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Stored) UnmarshalJSON(data []byte) error {
	var form storedForm
	err := json.Unmarshal(data, &form)
	*s = Stored(form.load())
	return err
}

func store(v Value) storedForm {
	form := storedForm{Secret: v.secret}
	switch data := v.data.(type) {
	case bool:
		form.Bool = &data
	case int64:
		form.Int = big.NewInt(data)
	case *big.Int:
		form.Int = data
	case float64:
		form.Float = strconv.FormatFloat(data, 'g', -1, 64)
	case text:
		form.Text, form.Secrets = &data.plain, data.secrets
		if !utf8.ValidString(data.plain) {
			form.Text, form.Bytes = nil, []byte(data.plain)
		}
	case []Value:
		items := make([]storedForm, len(data))
		for i, item := range data {
			items[i] = store(item)
		}
		form.Items = &items
	case *mapping:
		items := make([]storedForm, len(data.entries))
		for i, entry := range data.entries {
			items[i] = store(entry.Value)
		}
		form.Items, form.Keys = &items, new(v.Keys())
	}
	return form
}

func (form storedForm) load() Value {
	var v Value
	switch {
	case form.Bool != nil:
		v = Bool(*form.Bool)
	case form.Int != nil:
		v = BigInt(form.Int)
	case form.Float != "":
		f, _ := strconv.ParseFloat(form.Float, 64) // store wrote it
		v = Float(f)
	case form.Text != nil:
		v = text{plain: *form.Text, secrets: form.Secrets}.value()
	case form.Bytes != nil:
		v = text{plain: string(form.Bytes), secrets: form.Secrets}.value()
	case form.Keys != nil:
		entries := make([]Entry, len(*form.Keys))
		for i, key := range *form.Keys {
			entries[i] = Entry{Key: key, Value: (*form.Items)[i].load()}
		}
		v = Map(entries...)
	case form.Items != nil:
		items := make([]Value, len(*form.Items))
		for i, item := range *form.Items {
			items[i] = item.load()
		}
		v = List(items...)
	}
	v.secret, v.tainted = form.Secret, v.tainted || form.Secret
	return v
}
