package value

import (
	"encoding/json"
	"testing"
)

func TestASecretIntegerOfAnySizeIsFound(t *testing.T) {
	const digits = "123456789012345678901234"
	number := Of(json.Number(digits))
	for name, got := range map[string]string{
		"Scrub":    Scrub(digits, number.Secret()),
		"Conceal":  String(digits).Conceal(number.Secret()).Text(),
		"Masker":   NewMasker(number.Secret()).Mask(digits),
		"Redactor": NewRedactor(number.Secret()).Value(number).PythonText().Text(),
	} {
		if got != Mask {
			t.Errorf("%s shows it as %s", name, got)
		}
	}
}

func TestSecretsThatOverlapLeaveNoTail(t *testing.T) {
	if got := Scrub("a hunter2go b", Strings("hunter2", "ter2go").Secret()); got != "a "+Mask+" b" {
		t.Errorf("got %q", got)
	}
}

func TestConcealMasksWhatTheCloudEchoes(t *testing.T) {
	sent := Of(map[string]any{
		"password": String("hunter2").Secret(),
		"metadata": Of(map[string]any{"tenant-x": 1}).Secret(),
	})
	echoed := Of(map[string]any{"name": "web", "url": "db://u:hunter2@host", "metadata": map[string]any{"tenant-x": "1"}})
	if got, want := echoed.Conceal(sent).String(), `{"metadata":"******","name":"web","url":"******"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
