package native

import "golang.org/x/net/idna"

// convertDomain converts international domain names, for node:url. A name that is not valid gives an empty string.
func convertDomain(convert func(*idna.Profile, string) (string, error)) Func {
	return func(_ *State, a Args) (any, error) {
		profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
		if name, err := convert(profile, a.String(0)); err == nil {
			return name, nil
		}
		return "", nil
	}
}
