package libvirt

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/providers"
)

var (
	uriField = providers.Field{
		Name: "uri", Doc: "The host, as a libvirt URI; by default the operator's. It may change as long as it leads to the same host.",
		Clean: cleanURI, Locates: true, Cost: providers.Update,
	}
	nameField      = providers.Field{Name: "name", Doc: "Its name on the host.", DefaultsToName: true, Clean: cleanName}
	autostartField = providers.Field{Name: "autostart", Type: providers.Boolean, Doc: "Whether it starts with the host.", Default: true, Cost: providers.Update}
	nameAttribute  = providers.Attribute{Name: "name", Doc: "Its name on the host."}
	uuidAttribute  = providers.Attribute{Name: "uuid", Doc: "Its UUID."}
)

// deriveName keeps references to an object known while it is made again, so that they replace nothing.
func deriveName(properties, _ value.Value) (value.Value, error) {
	return value.Map().With("name", properties.Get("name")), nil
}

// topic names an object in providers.Links. It leaves out the host, whose URI has many spellings.
func topic(noun string, name value.Value) string { return "libvirt " + noun + " " + name.Key() }

// text returns a string as it is sent to the host, secret or not.
func text(v value.Value) string { return v.Reveal().Text() }

// optional is the value of text that is unset when empty.
func optional(s string) value.Value {
	if s == "" {
		return value.Null
	}
	return value.String(s)
}

func between(least, most int64) func(value.Value) (value.Value, error) {
	return func(v value.Value) (value.Value, error) {
		if v.Int() < least || v.Int() > most {
			return v, fmt.Errorf("%s is not between %d and %d", v, least, most)
		}
		return v, nil
	}
}

func cleanURI(v value.Value) (value.Value, error) {
	uri := strings.TrimSpace(v.Text())
	if uri == "" {
		return value.Null, nil
	}
	_, err := parseURI(uri)
	if err == nil && hasPassword(uri) {
		return value.String(uri).Secret(), nil
	}
	return value.String(uri), err
}

var unfitForName = regexp.MustCompile(`[/\x00-\x1f\x7f]|^\.\.?$`)

func cleanName(v value.Value) (value.Value, error) {
	if unfitForName.MatchString(v.Text()) {
		return v, fmt.Errorf("%s cannot be a name: names become file names on the host", v)
	}
	return optional(v.Text()), nil
}

func cleanPath(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	if !path.IsAbs(v.Text()) {
		return v, fmt.Errorf("%s is not an absolute path", v)
	}
	return value.String(path.Clean(v.Text())), nil
}

func cleanIP(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	address, err := netip.ParseAddr(v.Text())
	if err != nil || address.Zone() != "" {
		return v, fmt.Errorf("%s is not an IP address", v)
	}
	return value.String(address.String()), nil
}

func cleanMAC(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	address, err := net.ParseMAC(v.Text())
	switch {
	case strings.Trim(v.Text(), "0123456789") == "":
		return v, errors.New("YAML reads a MAC address that has only digits as a number; put it in quotes")
	case err != nil || len(address) != 6:
		return v, fmt.Errorf("%s is not a MAC address", v)
	case address[0]&1 != 0:
		return v, fmt.Errorf("%s is a multicast address; KVM's own begin with 52:54:00", v)
	}
	return value.String(address.String()), nil
}

const (
	kibibyte = 1 << (10 * (iota + 1))
	mebibyte
)

// sizeField is a number of bytes, which people write with a unit. Once normalised it is an integer.
func sizeField(name, doc string, cost providers.Cost) providers.Field {
	return providers.Field{Name: name, Doc: doc + " Bytes, or with a unit such as `512MiB` or `20G`.", Clean: cleanSize, Describe: describeSize, Cost: cost}
}

var sizePattern = regexp.MustCompile(`(?i)^(\d{1,20}(?:\.\d{1,20})?) *(?:([kmgtp])(i?b?)|b|bytes)?$`)

// cleanSize reads units as libvirt does: G and GiB are powers of 1024, and GB of 1000.
func cleanSize(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	match := sizePattern.FindStringSubmatch(strings.TrimSpace(v.Text()))
	if match == nil {
		return v, fmt.Errorf("%s is not a size such as 512MiB or 20G", v)
	}
	size, _ := new(big.Rat).SetString(match[1])
	if match[2] != "" {
		base := big.NewRat(1024, 1)
		if strings.EqualFold(match[3], "b") {
			base = big.NewRat(1000, 1)
		}
		for range strings.Index("kmgtp", strings.ToLower(match[2])) + 1 {
			size.Mul(size, base)
		}
	}
	bytes := new(big.Int).Quo(size.Num(), size.Denom())
	switch {
	case bytes.BitLen() > 60:
		return v, fmt.Errorf("%s is too large", v)
	case bytes.Sign() > 0 && bytes.Int64() < 64*kibibyte && match[1] == match[0]:
		return v, fmt.Errorf("%s would be that many bytes; add a unit, as in %sMiB or %[2]sGiB", v, match[1])
	}
	return value.Int(bytes.Int64()), nil
}

func describeSize(v value.Value) string {
	if v.Kind() != value.KindInt || v.HasSecret() {
		return v.String()
	}
	return formatSize(v.Int())
}

// formatSize uses the largest unit that is exact.
func formatSize(bytes int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for bytes != 0 && bytes%1024 == 0 && len(units) > 1 {
		bytes, units = bytes/1024, units[1:]
	}
	return fmt.Sprint(bytes, " ", units[0])
}
