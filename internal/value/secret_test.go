package value

import (
	"testing"
)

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
