package guard

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const maxURL = 2048

// RefusedError reports a URL that is never called: no connection was opened.
type RefusedError struct {
	// Reason completes "The URL ...", and may be shown to whoever gave the URL. It is the same for
	// a private name as for one that does not exist.
	Reason string
	detail string
}

const reasonHost = "must name a host that resolves to public addresses only"

// Error is for the operator, and adds what the host resolved to.
func (e *RefusedError) Error() string {
	if e.detail == "" {
		return "the URL " + e.Reason
	}
	return "the URL " + e.Reason + " (" + e.detail + ")"
}

// CheckURL returns a [*RefusedError] for a URL that [Client.Do] would refuse on sight. It uses no
// network, so a name's addresses are judged only when it is dialled.
func (c *Client) CheckURL(raw string) error {
	if len(raw) > maxURL {
		return &RefusedError{Reason: "must be at most " + strconv.Itoa(maxURL) + " bytes long"}
	}
	u, err := url.Parse(raw)
	if err != nil || strings.Contains(raw, " ") {
		return &RefusedError{Reason: "is malformed"}
	}
	return c.check(u)
}

func (c *Client) check(u *url.URL) error {
	host := u.Hostname()
	local := IsLoopback(host)
	addr, notLiteral := netip.ParseAddr(host)
	port, _ := strconv.Atoi(u.Port())
	var reason string
	switch {
	case host == "" || u.Scheme != "https" && u.Scheme != "http":
		reason = "must be absolute, and start with https://"
	case u.User != nil:
		reason = "must not hold a user name or password"
	case u.Port() != "" && (port < 1 || port > 65535):
		reason = "has a port out of range"
	case local && !c.cfg.AllowLoopback:
		reason = "must not be on loopback, unless the server allows local platforms"
	case u.Scheme == "http" && !local:
		reason = "must use https"
	case notLiteral == nil && !c.allowed(addr), notLiteral != nil && !IsDomain(host):
		reason = reasonHost
	default:
		return nil
	}
	return &RefusedError{Reason: reason}
}

// IsLoopback reports whether a URL's host is a loopback address, or a name reserved for one.
func IsLoopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost")
}

// IsDomain reports whether a URL's host is a name, and not an address in any spelling: some
// resolvers read 2130706433, 127.1 and 0x7f.1 as addresses, and no top-level domain starts with a digit.
func IsDomain(host string) bool {
	labels := strings.Split(strings.TrimSuffix(host, "."), ".")
	if slices.Contains(labels, "") || strings.ContainsAny(host, ":%") {
		return false
	}
	first := labels[len(labels)-1][0]
	return first < '0' || first > '9'
}

func (c *Client) allowed(addr netip.Addr) bool { return public(addr) || c.allowedLoopback(addr) }

func (c *Client) allowedLoopback(addr netip.Addr) bool {
	return c.cfg.AllowLoopback && addr.IsLoopback() && addr.Zone() == "" && !addr.Is4In6()
}

// destination returns the address that a resolver's answer leads to. Resolvers give IPv4
// addresses in mapped form and, on an IPv6-only network, behind the NAT64 prefix.
func destination(addr netip.Addr) netip.Addr {
	switch {
	case addr.Zone() != "":
		return addr
	case nat64.Contains(addr):
		b := addr.As16()
		if inner := netip.AddrFrom4([4]byte(b[12:])); public(inner) {
			return inner
		}
	}
	return addr.Unmap()
}

// public admits of IPv6 only the global unicast block, which leaves out the mapped, translated,
// local, multicast and zoned forms at one stroke.
func public(addr netip.Addr) bool {
	return (addr.Is4() || globalUnicast.Contains(addr)) &&
		!slices.ContainsFunc(special, func(block netip.Prefix) bool { return block.Contains(addr) })
}

var (
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
	globalUnicast = netip.MustParsePrefix("2000::/3")

	// special holds the blocks of IANA's special-purpose registries (RFC 6890), and multicast.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),         // this network
		netip.MustParsePrefix("10.0.0.0/8"),        // private
		netip.MustParsePrefix("100.64.0.0/10"),     // carrier-grade NAT
		netip.MustParsePrefix("127.0.0.0/8"),       // loopback
		netip.MustParsePrefix("168.63.129.16/32"),  // not IANA's: Azure's host agent, inside every VM
		netip.MustParsePrefix("169.254.0.0/16"),    // link-local, with clouds' metadata services
		netip.MustParsePrefix("172.16.0.0/12"),     // private
		netip.MustParsePrefix("192.0.0.0/24"),      // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),      // documentation
		netip.MustParsePrefix("192.31.196.0/24"),   // AS112
		netip.MustParsePrefix("192.52.193.0/24"),   // AMT
		netip.MustParsePrefix("192.88.99.0/24"),    // 6to4 relays
		netip.MustParsePrefix("192.168.0.0/16"),    // private
		netip.MustParsePrefix("192.175.48.0/24"),   // AS112
		netip.MustParsePrefix("198.18.0.0/15"),     // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"),   // documentation
		netip.MustParsePrefix("203.0.113.0/24"),    // documentation
		netip.MustParsePrefix("224.0.0.0/4"),       // multicast
		netip.MustParsePrefix("240.0.0.0/4"),       // reserved, and broadcast
		netip.MustParsePrefix("2001::/23"),         // protocol assignments, with Teredo
		netip.MustParsePrefix("2001:db8::/32"),     // documentation
		netip.MustParsePrefix("2002::/16"),         // 6to4
		netip.MustParsePrefix("2620:4f:8000::/48"), // AS112
		netip.MustParsePrefix("3fff::/20"),         // documentation
	}
)
