package permit

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/damperhq/damper/internal/glob"
)

var hostPattern = regexp.MustCompile(`^[\w*-]+(\.[\w*-]+)*$`)

// CheckHost says what is wrong with a pattern for MatchHost, if anything.
func CheckHost(pattern string) error {
	if _, ok := network(pattern); !ok && !hostPattern.MatchString(pattern) {
		return errors.New("it is a host name, an address or a network such as 10.0.0.0/24, with no user or port")
	}
	return nil
}

// MatchHost reports whether a host is the address, lies in the network, or has the name that pattern gives.
// Names are not resolved, since their owners choose what they lead to. A * stays within one label, unless it stands alone.
func MatchHost(pattern, host string) bool {
	address, err := netip.ParseAddr(host)
	if prefix, ok := network(pattern); ok {
		return err == nil && prefix.Contains(address.Unmap())
	}
	// 10.0.0.* is for addresses, and not for a domain that someone has registered to look like one.
	if strings.HasSuffix(pattern, "*") && strings.Contains(pattern, ".") && err != nil {
		return false
	}
	labels := func(name string) []string { return strings.Split(strings.ToLower(name), ".") }
	return pattern == All || slices.EqualFunc(labels(pattern), labels(host), glob.Match)
}

func network(pattern string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(pattern); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), address.Zone() == ""
	}
	prefix, err := netip.ParsePrefix(pattern)
	return prefix, err == nil
}
