package provisioner

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// Each checks every item of the list at key, and that none is there twice.
func (report Report) Each(key string, items []string, check func(string) error) {
	for i, item := range items {
		problem := check(item)
		if first := slices.Index(items, item); problem == nil && first < i {
			problem = fmt.Errorf("%q is already used by %s[%d]", item, key, first)
		}
		report(fmt.Sprintf("%s[%d]", key, i), problem)
	}
}

// CheckRange says why a network that hk makes cannot have these addresses.
func (s Shape) CheckRange(text string) error {
	addresses, err := netip.ParsePrefix(text)
	if err != nil || !addresses.Addr().Is4() || !addresses.Addr().IsPrivate() || addresses.Bits() > 24 || addresses != addresses.Masked() {
		return errors.New("is not a private IPv4 range of /24 or larger, such as 10.0.0.0/16")
	}
	for _, key := range slices.Sorted(maps.Keys(s.Ranges)) {
		if addresses.Overlaps(s.Ranges[key]) {
			return fmt.Errorf("%s overlaps %s (%s)", addresses, key, s.Ranges[key])
		}
	}
	return nil
}

// JoinTypes returns a pool's one type and its list of them, as Servers has them.
func JoinTypes(first string, rest []string) []string {
	if first == "" {
		return rest
	}
	return append([]string{first}, slices.DeleteFunc(slices.Clone(rest), func(name string) bool { return name == first })...)
}

// SplitTypes undoes JoinTypes. It spells one type as such, and several as a list.
func SplitTypes(types []string) (only string, list []string) {
	if len(types) == 1 {
		return types[0], nil
	}
	return "", types
}
