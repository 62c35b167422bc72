package window

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Spec is a period as the operator writes it.
type Spec struct {
	Stacks      []string
	Days        []string // such as mon-thu
	Hours       string   // such as 22:00-06:00
	From, Until string   // a date, perhaps with a time
	Zone        string
	Repair      bool // drift is repaired all the same
	Reason      string
}

// Period checks the spec.
func (s Spec) Period() (*Period, error) {
	p := &Period{stacks: s.Stacks, repair: s.Repair, reason: s.Reason, weekly: len(s.Days) > 0 || s.Hours != ""}
	if !p.weekly && s.From == "" && s.Until == "" {
		return nil, errors.New("say when, with days, hours, from or until")
	}
	if s.Zone == "" {
		return nil, errors.New("name the time zone, as in zone: Europe/Berlin or zone: UTC")
	}
	var err error
	if p.zone, err = time.LoadLocation(s.Zone); err != nil || s.Zone == "Local" { // daemons on several hosts must agree
		return nil, fmt.Errorf("zone: there is no time zone %q; it is a name such as Europe/Berlin or UTC", s.Zone)
	}
	return p, errors.Join(p.readDays(s.Days), p.readHours(s.Hours), p.readDates(s.From, s.Until))
}

func (p *Period) readDays(spans []string) error {
	if len(spans) == 0 {
		spans = []string{"mon-sun"}
	}
	for _, span := range spans {
		firstName, lastName, isRange := strings.Cut(span, "-")
		if !isRange {
			lastName = firstName
		}
		first, last := weekday(firstName), weekday(lastName)
		if first < 0 || last < 0 {
			return fmt.Errorf("days: %q is neither a day such as sat nor a range such as mon-fri", span)
		}
		for p.days[first] = true; first != last; p.days[first] = true {
			first = (first + 1) % 7
		}
	}
	return nil
}

func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.TrimSpace(name))
	for d := range time.Weekday(7) {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), name) {
			return d
		}
	}
	return -1
}

var hoursPattern = regexp.MustCompile(`^(\d\d?):([0-5]\d) *- *(\d\d?):([0-5]\d)$`)

func (p *Period) readHours(text string) error {
	if text == "" {
		p.end = day
		return nil
	}
	if parts := hoursPattern.FindStringSubmatch(text); parts != nil {
		p.start, _ = time.ParseDuration(parts[1] + "h" + parts[2] + "m") // the pattern has checked them
		p.end, _ = time.ParseDuration(parts[3] + "h" + parts[4] + "m")
	}
	if p.start == p.end || p.start >= day || p.end > day {
		return fmt.Errorf("hours: %q is not a span such as 09:00-17:00, 22:00-06:00 or 18:00-24:00", text)
	}
	return nil
}

func (p *Period) readDates(from, until string) (err error) {
	if p.from, err = p.date(from, 0); err != nil {
		return fmt.Errorf("from: %w", err)
	}
	if p.until, err = p.date(until, 1); err != nil {
		return fmt.Errorf("until: %w", err)
	}
	if until != "" && !p.until.After(p.from) {
		return errors.New("until is not after from")
	}
	return nil
}

// date reads a time in the period's zone. A day alone stands for the midnight that comes extraDays after its start.
func (p *Period) date(text string, extraDays int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(layout, text); err == nil {
			if layout == time.DateOnly {
				wall = wall.AddDate(0, 0, extraDays)
			}
			return firstReading(wall, p.zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2027-01-04 or 2027-01-04 08:00", text)
}

// firstReading returns when the clocks of a zone first show wall, or jump past it. time.Date leaves both cases open.
func firstReading(wall time.Time, zone *time.Location) time.Time {
	earlier := wall.Add(-day).In(zone)
	_, offset := earlier.Zone()
	_, shift := earlier.ZoneBounds()
	at := wall.Add(-time.Duration(offset) * time.Second).In(zone)
	if !shift.After(earlier) || at.Before(shift) {
		return at
	}
	_, offset = shift.Zone()
	if at = wall.Add(-time.Duration(offset) * time.Second).In(zone); at.Before(shift) {
		return shift
	}
	return at
}
