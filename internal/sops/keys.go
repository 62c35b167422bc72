package sops

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/damperhq/damper/internal/value"
)

// Keys names a file of age identities. It is read on each use, so a new key needs no restart.
type Keys string

func (k Keys) identities() ([]age.Identity, error) {
	if k == "" {
		return nil, errors.New("pass an age key with --age-key")
	}
	file, err := os.Open(string(k))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	identities, err := age.ParseIdentities(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not a file of age keys", k) // the cause may quote a key
	}
	return identities, nil
}

// dataKey decrypts the key that a file's values are encrypted with.
func (k Keys) dataKey(metadata value.Value) ([]byte, error) {
	groups := metadata.Get("key_groups")
	if groups.Len() > 1 {
		return nil, errors.New("a key that is split among several key groups is not supported")
	}
	copies := slices.Concat(metadata.Get("age").Items(), groups.Index(0).Get("age").Items())
	if len(copies) == 0 {
		return nil, errors.New("it has no age recipient, and other kinds of key are not supported")
	}
	identities, err := k.identities()
	if err != nil {
		return nil, err
	}
	var recipients []string
	for _, each := range copies {
		if key, err := age.Decrypt(armor.NewReader(strings.NewReader(each.Get("enc").Text())), identities...); err == nil {
			return io.ReadAll(key)
		}
		recipients = append(recipients, each.Get("recipient").Text())
	}
	return nil, fmt.Errorf("%s has no key for %s", k, strings.Join(recipients, " or "))
}
