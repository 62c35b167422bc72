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
	"path/filepath"
)

const (
	keyFile = "state.key"
	keySize = 32
)

// loadKey reads the state's key, or makes one for a new state.
func loadKey(dir string) (cipher.AEAD, error) {
	path := filepath.Join(dir, keyFile)
	if !Exists(dir) {
		if err := writeKey(path); err != nil {
			return nil, err
		}
	}
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing, and %s cannot be read without it", keyFile, databaseFile)
	}
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyFile, err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// writeKey keeps a whole key that is there already: it may belong to a database about to be restored.
func writeKey(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() == keySize {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // it cannot fail
	_, err = file.Write(key)
	return errors.Join(err, file.Sync(), file.Close())
}

// seal encrypts the JSON of data. Values in it must be of type value.Stored, or they are masked for good.
func (s *Store) seal(data any) ([]byte, error) {
	plain, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	return s.cipher.Seal(nil, nil, plain, nil), nil
}

// unseal reverses seal. It leaves target alone if nothing was stored.
func (s *Store) unseal(sealed []byte, target any) error {
	if sealed == nil {
		return nil
	}
	plain, err := s.cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return fmt.Errorf("%s does not open %s: %w", keyFile, databaseFile, err)
	}
	return json.Unmarshal(plain, target)
}
