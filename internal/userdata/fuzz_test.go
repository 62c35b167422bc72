package userdata_test

import (
	"testing"

	"github.com/damperhq/damper/internal/userdata"
	"github.com/damperhq/damper/internal/value"
)

func FuzzSplit(f *testing.F) {
	f.Add("Content-Type: multipart/mixed; boundary=\"b\"\r\n\r\n--b\r\nContent-Type: text/x-shellscript\r\n\r\né\r\n--b\n\n--==damper-1==\n--b--")
	f.Fuzz(func(t *testing.T, text string) {
		parts, isMultipart := userdata.Split(value.String(text))
		if !isMultipart {
			return
		}
		if again, _ := userdata.Split(userdata.Join(parts)); len(again) != len(parts) {
			t.Errorf("%d parts are joined, and split into %d", len(parts), len(again))
		}
	})
}
