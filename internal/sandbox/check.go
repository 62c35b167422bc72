package sandbox

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
)

// A check validates a decoded JSON value and returns it in normal form.
// Like the real services, checks take numbers and booleans that are written as strings.
type check func(any) (any, error)

func anything(v any) (any, error) { return v, nil }

// text takes a string of at most limit characters.
func text(limit int) check {
	return func(v any) (any, error) {
		s, ok := v.(string)
		if !ok {
			return nil, fmt.Errorf("'%v' is not a valid string", v)
		}
		if utf8.RuneCountInString(s) > limit {
			return nil, fmt.Errorf("the value exceeds maximum length of %d", limit)
		}
		return s, nil
	}
}

func shortText(v any) (any, error) { return text(255)(v) }

// matching takes a short string that matches pattern as a whole.
func matching(pattern string) check {
	re := regexp.MustCompile("^(?:" + pattern + ")$")
	return func(v any) (any, error) {
		if s, ok := v.(string); !ok || !re.MatchString(s) {
			return nil, fmt.Errorf("'%v' does not match '%s'", v, re)
		}
		return shortText(v)
	}
}

func oneOf(allowed ...string) check {
	return func(v any) (any, error) {
		if s, ok := v.(string); !ok || !slices.Contains(allowed, s) {
			return nil, fmt.Errorf("%v is not in %v", v, allowed)
		}
		return v, nil
	}
}

func boolean(v any) (any, error) {
	switch strings.ToLower(fmt.Sprint(v)) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return nil, fmt.Errorf("'%v' cannot be converted to boolean", v)
}

func between(low, high int) check {
	return func(v any) (any, error) {
		n, err := strconv.ParseFloat(fmt.Sprint(v), 64)
		if err != nil || n != math.Trunc(n) {
			return nil, fmt.Errorf("'%v' is not an integer", v)
		}
		if n < float64(low) || n > float64(high) {
			return nil, fmt.Errorf("%.0f is not between %d and %d", n, low, high)
		}
		return int(n), nil
	}
}

func atLeast(low int) check { return between(low, math.MaxInt32) }

func anID(v any) (any, error) {
	if s, _ := v.(string); uuid.Validate(s) != nil {
		return nil, fmt.Errorf("'%v' is not a valid UUID", v)
	}
	return v, nil
}

func anAddress(v any) (any, error) {
	addr, err := netip.ParseAddr(fmt.Sprint(v))
	if err != nil {
		return nil, fmt.Errorf("'%v' is not a valid IP address", v)
	}
	return addr.String(), nil
}

// aCIDR keeps any host bits.
func aCIDR(v any) (any, error) {
	prefix, err := netip.ParsePrefix(fmt.Sprint(v))
	if err != nil {
		return nil, fmt.Errorf("'%v' is not a valid IP subnet", v)
	}
	return prefix.String(), nil
}

func aMAC(v any) (any, error) {
	mac, err := net.ParseMAC(fmt.Sprint(v))
	if err != nil || len(mac) != 6 {
		return nil, fmt.Errorf("'%v' is not a valid MAC address", v)
	}
	return mac.String(), nil
}

// encoded takes base64 of at most limit characters.
func encoded(limit int) check {
	return func(v any) (any, error) {
		if _, err := base64.StdEncoding.DecodeString(fmt.Sprint(v)); err != nil {
			return nil, errors.New("the value is not a 'base64'")
		}
		return text(limit)(v)
	}
}

func nullable(is check) check {
	return func(v any) (any, error) {
		if v == nil {
			return nil, nil
		}
		return is(v)
	}
}

// either reports the failure of second when both fail.
func either(first, second check) check {
	return func(v any) (any, error) {
		if out, err := first(v); err == nil {
			return out, nil
		}
		return second(v)
	}
}

// listOf takes a list of items that is turns into T. Null is an empty list.
func listOf[T any](is check) check {
	return func(v any) (any, error) {
		items, ok := v.([]any)
		if !ok && v != nil {
			return nil, fmt.Errorf("'%v' is not a list", v)
		}
		out := make([]T, len(items))
		for i, item := range items {
			parsed, err := is(item)
			if err != nil {
				return nil, err
			}
			out[i] = parsed.(T)
		}
		return out, nil
	}
}

// setOf is listOf without repeats.
func setOf[T any](is check) check {
	return func(v any) (any, error) {
		out, err := listOf[T](is)(v)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, item := range out.([]T) {
			key := fmt.Sprint(item)
			if seen[key] {
				return nil, fmt.Errorf("duplicate items in the list: '%s'", key)
			}
			seen[key] = true
		}
		return out, nil
	}
}

// mapOf takes an object with keys and values of one kind each.
func mapOf(keys, values check) check {
	return func(v any) (any, error) {
		in, ok := asObject(v)
		if !ok {
			return nil, fmt.Errorf("'%v' is not of type 'object'", v)
		}
		out := object{}
		for key, value := range in {
			_, err := keys(key)
			if err == nil {
				out[key], err = values(value)
			}
			if err != nil {
				return nil, err
			}
		}
		return out, nil
	}
}

func anObject(v any) (any, error) { return mapOf(anything, anything)(v) }

// record takes a nested object whose keys depend on neither the caller nor the microversion.
func record(s schema) check {
	anyone := &request{service: &service{wording: jsonSchemaWording}}
	return func(v any) (any, error) {
		in, ok := asObject(v)
		if !ok {
			return nil, fmt.Errorf("'%v' is not a dictionary", v)
		}
		return anyone.parse(in, s, creating)
	}
}
