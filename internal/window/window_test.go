package window_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/damperhq/damper/internal/window"
)

const berlin = "Europe/Berlin"

type specs = []window.Spec

func periods(t *testing.T, all specs) (made []*window.Period) {
	for _, spec := range all {
		period, err := spec.Period()
		if err != nil {
			t.Fatal(err)
		}
		made = append(made, period)
	}
	return made
}

func TestWait(t *testing.T) {
	office := specs{{Days: []string{"mon-thu"}, Hours: "09:00-16:00", Zone: berlin}}
	night := specs{{Days: []string{"Friday"}, Hours: "22:00-6:00", Zone: "America/New_York"}}
	yearEnd := specs{{From: "2026-12-19", Until: "2026-12-31", Zone: berlin, Reason: "Year end"}}
	small := specs{{Hours: "02:15-02:45", Zone: berlin}}
	const closed = "outside its sync window, until "
	for name, c := range map[string]struct {
		windows, freezes specs
		repair           bool
		at, want         string // at is in UTC
	}{
		"no periods":                    {at: "2026-12-01 00:00"},
		"at the opening":                {windows: office, at: "2026-12-01 08:00"},
		"at the closing":                {windows: office, at: "2026-12-03 15:00", want: closed + "Mon 2026-12-07 09:00 CET"},
		"in summer":                     {windows: office, at: "2026-07-01 07:00"},
		"over the change of clocks":     {windows: office, at: "2027-03-26 12:00", want: closed + "Mon 2027-03-29 09:00 CEST"},
		"past midnight":                 {windows: night, at: "2026-12-05 10:59"},
		"on the morning before":         {windows: night, at: "2026-12-04 10:00", want: closed + "Fri 2026-12-04 22:00 EST"},
		"any window will do":            {windows: append(night, office...), at: "2026-12-01 08:00"},
		"a freeze beats a window":       {windows: office, freezes: yearEnd, at: "2026-12-21 10:00", want: "frozen (Year end), until Mon 2027-01-04 09:00 CET"},
		"a freeze has its last day":     {freezes: yearEnd, at: "2026-12-31 22:59", want: "frozen (Year end), until Fri 2027-01-01 00:00 CET"},
		"a skipped hour never comes":    {windows: small, at: "2027-03-28 00:30", want: closed + "Mon 2027-03-29 02:15 CEST"},
		"a repeated hour comes twice":   {windows: small, at: "2026-10-25 00:50", want: closed + "Sun 2026-10-25 02:15 CET"},
		"an end in a skipped hour":      {freezes: specs{{Until: "2027-03-14 02:30", Zone: "America/New_York"}}, at: "2027-03-01 00:00", want: "frozen, until Sun 2027-03-14 03:00 EDT"},
		"an end in a repeated hour":     {freezes: specs{{Until: "2026-10-25 02:30", Zone: berlin}}, at: "2026-10-01 00:00", want: "frozen, until Sun 2026-10-25 02:30 CEST"},
		"days wrap round the week":      {freezes: specs{{Days: []string{"sat-mon"}, Zone: "UTC"}}, at: "2026-12-06 00:00", want: "frozen, until Tue 2026-12-08 00:00 UTC"},
		"the end of a leap year":        {windows: office, at: "2040-12-31 20:00", want: closed + "Tue 2041-01-01 09:00 CET"},
		"no end":                        {freezes: specs{{From: "2026-01-01", Zone: "UTC"}}, at: "2026-12-01 00:00", want: "frozen, with no end in sight"},
		"a window that is always shut":  {windows: office, freezes: office, at: "2026-12-01 10:00", want: "frozen, with no end in sight"},
		"another stack's":               {windows: specs{{Stacks: []string{"db*"}, Days: []string{"sun"}, Zone: "UTC"}}, at: "2026-12-01 00:00"},
		"a repair waits":                {windows: office, repair: true, at: "2026-12-01 07:00", want: closed + "Tue 2026-12-01 09:00 CET"},
		"unless the period allows them": {freezes: specs{{From: "2026-01-01", Zone: "UTC", Repair: true}}, repair: true, at: "2026-12-01 00:00"},
	} {
		at, err := time.Parse("2006-01-02 15:04", c.at)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if wait := (window.Calendar{Windows: periods(t, c.windows), Freezes: periods(t, c.freezes)}).Wait("web", c.repair, at); wait != nil {
			got = wait.String()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// The end that Wait tells is the first at which it lets a stack go, also around shifts at midnight and by half an hour.
func TestUntilIsTheFirstOpening(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		zone := []string{berlin, "America/Santiago", "Australia/Lord_Howe", "America/Havana"}[random.IntN(4)]
		spec := func() specs {
			start := random.IntN(12)
			end := (start + 1 + random.IntN(47)) % 48
			return specs{{Zone: zone, Days: []string{"sat-" + time.Weekday(random.IntN(3)).String()}, Hours: fmt.Sprintf("%d:%02d-%d:%02d", start/2, start%2*30, end/2, end%2*30)}}
		}
		calendar := window.Calendar{Windows: periods(t, spec()), Freezes: periods(t, spec())}
		location, _ := time.LoadLocation(zone)
		_, shift := time.Date(2027, time.Month(1+6*random.IntN(2)), 1, 0, 0, 0, 0, location).ZoneBounds()
		at := shift.Add(-time.Duration(random.IntN(48)) * 30 * time.Minute)
		wait := calendar.Wait("web", false, at)
		if wait == nil || wait.Until.IsZero() {
			continue
		}
		for calendar.Wait("web", false, at) != nil {
			at = at.Add(30 * time.Minute)
		}
		if !at.Equal(wait.Until) {
			t.Fatalf("in %s it opens at %s, and not as told: %s", zone, at, wait)
		}
	}
}

func TestFaults(t *testing.T) {
	for want, spec := range map[string]window.Spec{
		"say when":                {Zone: "UTC"},
		"name the time zone":      {Hours: "09:00-10:00"},
		`no time zone "Berlin"`:   {Hours: "09:00-10:00", Zone: "Berlin"},
		`no time zone "Local"`:    {Hours: "09:00-10:00", Zone: "Local"},
		`days: "mo"`:              {Days: []string{"mo"}, Zone: "UTC"},
		`hours: "9-17"`:           {Hours: "9-17", Zone: "UTC"},
		`hours: "09:00-09:00"`:    {Hours: "09:00-09:00", Zone: "UTC"},
		`hours: "09:00-24:30"`:    {Hours: "09:00-24:30", Zone: "UTC"},
		`from: "2027-02-30"`:      {From: "2027-02-30", Zone: "UTC"},
		"until is not after from": {From: "2027-02-03", Until: "2027-02-01", Zone: "UTC"},
	} {
		if _, err := spec.Period(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
