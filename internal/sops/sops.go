// Package sops reads files that SOPS has encrypted to age keys.
//
// SOPS's own library brings the SDKs of three clouds and of Vault, none of which age needs.
package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"strconv"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

const metadataKey = "sops"

var sealedForm = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$`)

// Opener turns a document that may be encrypted into the one that it stands for.
type Opener func(document value.Value) (value.Value, error)

// Open leaves the encrypted values unknown if the Opener is nil.
func (o Opener) Open(document value.Value) (value.Value, error) {
	if o == nil {
		return mask(document), nil
	}
	return o(document)
}

func isEncrypted(document value.Value) bool { return document.Get(metadataKey).Has("mac") }

// mask returns a document with each encrypted value unknown and secret. Any other document is returned as it is.
func mask(document value.Value) value.Value {
	if !isEncrypted(document) {
		return document
	}
	return walk(document.Without(metadataKey), "", func(leaf value.Value, _ string) value.Value {
		if sealedForm.MatchString(leaf.Text()) {
			return value.Unknown("").Following(leaf).Secret()
		}
		return leaf
	})
}

// Open returns a document with its values decrypted and secret. Any other document is returned as it is.
func (k Keys) Open(document value.Value) (value.Value, error) {
	if !isEncrypted(document) {
		return document, nil
	}
	entry, _ := document.Entry(metadataKey)
	metadata := entry.Value
	key, err := k.dataKey(metadata)
	if err != nil {
		return value.Null, diag.Errorf(entry.Pos, "cannot decrypt the file: %v", err)
	}
	d := decryption{key: key, digest: sha512.New(), onlySealed: metadata.Get("mac_only_encrypted").Bool()}
	if d.onlySealed {
		seed := sha256.Sum256([]byte(metadataKey))
		d.digest.Write(seed[:])
	}
	plain := walk(document.Without(metadataKey), "", d.leaf)
	if err := d.faults.Err(); err != nil {
		return value.Null, err
	}
	mac, _, err := d.unseal(metadata.Get("mac").Text(), metadata.Get("lastmodified").Text())
	if err != nil || subtle.ConstantTimeCompare([]byte(mac), fmt.Appendf(nil, "%X", d.digest.Sum(nil))) == 0 {
		return value.Null, diag.Errorf(entry.Pos, "the file does not match its MAC: it was edited or merged without sops")
	}
	return plain, nil
}

// walk replaces each leaf in the order of the file. Its path is the keys above it, each followed by a colon.
func walk(v value.Value, path string, replace func(leaf value.Value, path string) value.Value) value.Value {
	switch v.Kind() {
	case value.KindNull:
		return v
	case value.KindMap:
		entries := make([]value.Entry, v.Len())
		for i, entry := range v.Entries() {
			entries[i] = entry
			entries[i].Value = walk(entry.Value, path+entry.Key+":", replace)
		}
		return value.Map(entries...).At(v.Pos())
	case value.KindList:
		var items []value.Value
		for _, item := range v.Items() {
			// A comment in a list is stored as an item.
			if parts := sealedForm.FindStringSubmatch(item.Text()); parts == nil || parts[4] != "comment" {
				items = append(items, walk(item, path, replace))
			}
		}
		return value.List(items...).At(v.Pos())
	}
	return replace(v, path).At(v.Pos())
}

// decryption opens the values of one file, and sums them up for its MAC.
type decryption struct {
	key        []byte
	digest     hash.Hash
	onlySealed bool
	faults     diag.List
}

func (d *decryption) leaf(leaf value.Value, path string) value.Value {
	if !sealedForm.MatchString(leaf.Text()) {
		if !d.onlySealed {
			d.digest.Write([]byte(spelling(leaf)))
		}
		return leaf
	}
	text, typeName, err := d.unseal(leaf.Text(), path)
	d.faults.AddAt(leaf.Pos(), "", err)
	d.digest.Write([]byte(text))
	return typed(text, typeName).Secret()
}

var errAltered = errors.New("the value cannot be decrypted: it was altered, or moved without sops")

// unseal decrypts one value. Its context is authenticated, so that it cannot be moved to another key.
func (d *decryption) unseal(sealed, context string) (text, typeName string, err error) {
	parts := sealedForm.FindStringSubmatch(sealed)
	if parts == nil {
		return "", "", errAltered
	}
	data, dataErr := base64.StdEncoding.DecodeString(parts[1])
	nonce, nonceErr := base64.StdEncoding.DecodeString(parts[2])
	tag, tagErr := base64.StdEncoding.DecodeString(parts[3])
	block, keyErr := aes.NewCipher(d.key)
	if errors.Join(dataErr, nonceErr, tagErr, keyErr) != nil {
		return "", "", errAltered
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
	if err != nil {
		return "", "", errAltered
	}
	plain, err := gcm.Open(nil, nonce, append(data, tag...), []byte(context))
	if err != nil {
		return "", "", errAltered
	}
	return string(plain), parts[4], nil
}

// spelling is how SOPS writes a value into the MAC.
func spelling(leaf value.Value) string {
	if leaf.Kind() == value.KindFloat {
		return strconv.FormatFloat(leaf.Float(), 'f', -1, 64)
	}
	return leaf.PythonText().Text()
}

func typed(text, typeName string) value.Value {
	whole, wholeErr := strconv.ParseInt(text, 10, 64)
	number, numberErr := strconv.ParseFloat(text, 64)
	switch {
	case typeName == "bool":
		return value.Bool(text == "True")
	case (typeName == "int" || typeName == "float") && wholeErr == nil: // every number of a JSON file is a float to SOPS
		return value.Int(whole)
	case typeName == "float" && numberErr == nil:
		return value.Float(number)
	}
	return value.String(text)
}
