package openstack

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/damperhq/damper/internal/value"
)

// unsetIfEmpty is for fields that templates fill from a parameter whose default is "" or [].
// The cleaners of addresses do the same.
func unsetIfEmpty(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	return v, nil
}

func cleanIP(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	address, err := netip.ParseAddr(v.Text())
	if err != nil {
		return v, fmt.Errorf("%s is not an IP address", v)
	}
	return value.String(address.String()), nil
}

// cleanCIDR keeps the host bits, as Neutron does. A bare address is a range of one.
func cleanCIDR(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	if address, err := netip.ParseAddr(v.Text()); err == nil {
		return value.String(netip.PrefixFrom(address, address.BitLen()).String()), nil
	}
	prefix, err := netip.ParsePrefix(v.Text())
	if err != nil {
		return v, fmt.Errorf("%s is not an address range such as 10.0.0.0/24", v)
	}
	return value.String(prefix.String()), nil
}

// cleanNetworkCIDR clears the host bits.
func cleanNetworkCIDR(v value.Value) (value.Value, error) {
	v, err := cleanCIDR(v)
	if err != nil || v.IsNull() {
		return v, err
	}
	return value.String(netip.MustParsePrefix(v.Text()).Masked().String()), nil
}

func cleanIPOrCIDR(v value.Value) (value.Value, error) {
	if strings.Contains(v.Text(), "/") {
		return cleanCIDR(v)
	}
	return cleanIP(v)
}

func cleanMAC(v value.Value) (value.Value, error) {
	if v.IsEmpty() {
		return value.Null, nil
	}
	address, err := net.ParseMAC(v.Text())
	if err != nil || len(address) != 6 {
		return v, fmt.Errorf("%s is not a MAC address", v)
	}
	return value.String(address.String()), nil
}

func cleanDNSName(v value.Value) (value.Value, error) {
	return unsetIfEmpty(value.String(strings.ToLower(v.Text())))
}

// lenient makes a cleaner pass on what it cannot read, for fields that Heat leaves to the service to judge.
func lenient(clean func(value.Value) (value.Value, error)) func(value.Value) (value.Value, error) {
	return func(v value.Value) (value.Value, error) {
		if cleaned, err := clean(v); err == nil && !cleaned.IsNull() {
			return cleaned, nil
		}
		return v, nil
	}
}

func inRange(least, most int64) func(value.Value) (value.Value, error) {
	return func(v value.Value) (value.Value, error) {
		if v.Float() < float64(least) || v.Float() > float64(most) {
			return v, fmt.Errorf("%s is not between %d and %d", v, least, most)
		}
		return v, nil
	}
}
