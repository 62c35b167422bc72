package state

import (
	"fmt"
	"strings"
	"testing"
)

func TestNoSpellingOfAURLShowsItsPassword(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://damper:CANARY@db.example.org/prod":                "postgres://damper@db.example.org:5432/prod",
		" postgresql://damper@[::1]:5433/prod?password=CANARY\n":      "postgres://damper@[::1]:5433/prod",
		"postgres://damper:CAN@CANARY@db/prod":                        "%-escapes",
		"postgres://damper:CANARY@/prod?host=/run/postgresql":         "postgres://damper@/prod?host=/run/postgresql",
		"postgres://damper:CANARY@db/prod?sslmode=always":             "sslmode is invalid",
		"postgres://damper@db/prod?sslpassword=CANARY&sslmode=always": "sslmode is invalid",
		"postgres://damper:12/CANARY@db/prod":                         "%-escapes",
		"postgres://damper:12?CANARY@db/prod":                         "%-escapes",
		"postgres://damper:12?CANARY=CANARY@db/prod":                  "%-escapes",
		"postgres://damper:12#CANARY@db/prod":                         "%-escapes",
		"postgres://damper:CANARY%zz@db/prod":                         "%-escapes",
		"postgres:/damper:CANARY@db/prod":                             "postgres://USER@HOST",
		"mysql://damper:CANARY@db/prod":                               "postgres://USER@HOST",
		"host=db user=damper password=CANARY":                         "postgres://USER@HOST",
		"postgres://damper:CANARY@db/prod?user=ops%40example.org":     "postgres://ops@example.org@db:5432/prod",
	} {
		_, name, err := parseURL(text)
		if said := fmt.Sprint(name, err); !IsURL(text) || strings.Contains(said, "CANARY") || !strings.Contains(said, want) {
			t.Errorf("%q gives %q, want %q", text, said, want)
		}
	}
	for _, folder := range []string{"/var/lib/damper", "postgres", "./postgres/state", "state=old"} {
		if IsURL(folder) {
			t.Errorf("%s is taken for a URL", folder)
		}
	}
}
