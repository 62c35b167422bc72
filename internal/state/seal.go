package state

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/google/renameio/v2"
)

const (
	defaultKeyFile = "state.key"
	keySize        = 32
)

var errNoKey = errors.New("is missing, and the state cannot be read without it")

// keyring is the content of a key file. The first key seals. Others follow it only while a rotation is unfinished.
type keyring struct {
	file    string
	keys    []byte
	ciphers []cipher.AEAD
}

// loadKeyring reads a key file. For a new state it makes one, unless there is one
// already: that may belong to a database about to be restored.
func loadKeyring(file string, isNew bool) (*keyring, error) {
	ring := &keyring{file: file}
	keys, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isNew:
		return ring, ring.save(newKey())
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s %w", file, errNoKey)
	case err != nil:
		return nil, err
	}
	return ring, ring.use(keys)
}

func newKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // it cannot fail
	return key
}

func (r *keyring) use(keys []byte) error {
	if len(keys) == 0 || len(keys)%keySize != 0 {
		return fmt.Errorf("%s is not a key: a key is %d random bytes", r.file, keySize)
	}
	r.keys, r.ciphers = keys, nil
	for key := range slices.Chunk(keys, keySize) {
		block, err := aes.NewCipher(key)
		if err != nil {
			return err
		}
		gcm, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return err
		}
		r.ciphers = append(r.ciphers, gcm)
	}
	return nil
}

// save returns once the keys would survive a power cut, since nothing may be sealed with them before.
func (r *keyring) save(keys []byte) error {
	if err := renameio.WriteFile(r.file, keys, 0o600); err != nil {
		return err
	}
	return errors.Join(syncFolderOf(r.file), r.use(keys))
}

// fingerprint stands for the key that seals, and tells nothing of it.
func (r *keyring) fingerprint() string { return fingerprintOf(r.keys[:keySize]) }

func fingerprintOf(key []byte) string { return digest("damper state key " + string(key)) }

// choose has the key with a fingerprint seal from now on.
func (r *keyring) choose(fingerprint string) error {
	keys := slices.Collect(slices.Chunk(r.keys, keySize))
	i := slices.IndexFunc(keys, func(key []byte) bool { return fingerprintOf(key) == fingerprint })
	if i < 0 {
		return fmt.Errorf("%s does not open the state; every host needs a copy of the same key, as --state-key", r.file)
	}
	keys[0], keys[i] = keys[i], keys[0]
	return r.use(slices.Concat(keys...))
}

func (r *keyring) encrypt(plain []byte) []byte { return r.ciphers[0].Seal(nil, nil, plain, nil) }

func (r *keyring) decrypt(sealed []byte) ([]byte, error) {
	for _, each := range r.ciphers {
		if plain, err := each.Open(nil, nil, sealed, nil); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("%s does not open the state", r.file)
}

// seal encrypts the JSON of data. Values in it must be of type value.Stored, or they are masked for good.
func (s *Store) seal(data any) ([]byte, error) {
	plain, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	return s.keys.encrypt(plain), nil
}

// unseal reverses seal. It leaves target alone if nothing was stored.
func (s *Store) unseal(sealed []byte, target any) error {
	if sealed == nil {
		return nil
	}
	plain, err := s.keys.decrypt(sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, target)
}
