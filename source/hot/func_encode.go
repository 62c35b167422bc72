package hot

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

var digests = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
	"sha384": sha512.New384, "sha512": sha512.New, "sha512_224": sha512.New512_224, "sha512_256": sha512.New512_256,
	"sha3_224": func() hash.Hash { return sha3.New224() }, "sha3_256": func() hash.Hash { return sha3.New256() },
	"sha3_384": func() hash.Hash { return sha3.New384() }, "sha3_512": func() hash.Hash { return sha3.New512() },
}

func digest(e *evaluation, args value.Value) (value.Value, error) {
	_, err := arguments(args, 2, 2, "[algorithm, text]")
	algorithm, text := args.Index(0), args.Index(1)
	if err = cmp.Or(err, expect(algorithm, "the algorithm", value.KindString), expect(text, "the text", value.KindString)); err != nil {
		return unknown, err
	}
	newHash := digests[strings.ToLower(plain(algorithm))]
	if newHash == nil {
		return unknown, diag.Unsupportedf(e.pos, "algorithm %s is not supported%s", show(algorithm), diag.Suggest(algorithm.Text(), slices.Collect(maps.Keys(digests))))
	}
	latin1, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(plain(text)))
	if err != nil {
		return unknown, errors.New("the text has a character outside Latin-1, which Heat cannot digest")
	}
	h := newHash()
	h.Write(latin1)
	return value.String(hex.EncodeToString(h.Sum(nil))).DerivedFrom(text), nil
}

// schemesWithHost are those that Python follows with // even when the host is empty.
var schemesWithHost = strings.Fields("ftp http gopher nntp telnet imap wais file mms https shttp snews prospero rtsp rtspu rsync svn svn+ssh sftp nfs git git+ssh ws wss")

// makeURL builds the text by hand, because net/url escapes differently from Python and keeps no marks.
func makeURL(_ *evaluation, args value.Value) (value.Value, error) {
	if err := checkURLParts(args); err != nil {
		return unknown, err
	}
	var b value.Builder
	scheme, authority, path := args.Get("scheme"), urlAuthority(args), quote(args.Get("path"), "/")
	if !scheme.IsEmpty() {
		b.Write(value.Concat(scheme, value.String(":")))
	}
	if !authority.IsEmpty() || slices.Contains(schemesWithHost, plain(scheme)) && !strings.HasPrefix(plain(path), "//") {
		b.Write(value.Concat(value.String("//"), authority))
		if !path.IsEmpty() && !strings.HasPrefix(plain(path), "/") {
			b.WriteString("/")
		}
	}
	b.Write(path)
	separator, query := "?", args.Get("query")
	for _, entry := range query.Entries() {
		b.Write(value.Concat(value.String(separator), quote(keyOf(query, entry), "/ "), value.String("="), quote(entry.Value.PythonText(), "/ ")))
		separator = "&"
	}
	if fragment := args.Get("fragment"); !fragment.IsEmpty() {
		b.Write(value.Concat(value.String("#"), quote(fragment, "/")))
	}
	return b.Value(), nil
}

func checkURLParts(args value.Value) error {
	err := expectKeys(args, "the argument", "scheme", "username", "password", "host", "port", "path", "query", "fragment")
	for _, part := range args.Entries() {
		switch port, _ := toInt(part.Value); {
		case part.Key == "query":
			err = cmp.Or(err, expect(part.Value, part.Key, value.KindMap))
		case part.Key != "port":
			err = cmp.Or(err, expect(part.Value, part.Key, value.KindString))
		case port < 1 || port > 65535:
			err = cmp.Or(err, fmt.Errorf("the port must be from 1 to 65535, not %s", show(part.Value)))
		}
	}
	if strings.Contains(plain(args.Get("scheme")), ":") {
		return errors.New("the scheme may not contain a colon")
	}
	return err
}

func urlAuthority(args value.Value) value.Value {
	var b value.Builder
	b.Write(quote(args.Get("username"), ""))
	if password := args.Get("password"); !password.IsEmpty() {
		b.Write(value.Concat(value.String(":"), quote(password, "")))
	}
	if b.Len() > 0 {
		b.WriteString("@")
	}
	host := args.Get("host")
	if strings.HasPrefix(plain(host), "[") && strings.HasSuffix(plain(host), "]") {
		host = host.Slice(1, host.Len()-1)
	}
	if host = quote(host, ":"); strings.Contains(plain(host), ":") {
		host = value.Concat(value.String("["), host, value.String("]"))
	}
	b.Write(host)
	if args.Has("port") {
		b.Write(value.Concat(value.String(":"), args.Get("port")))
	}
	return b.Value()
}

// quote percent-encodes all but the safe characters. A safe space becomes +.
func quote(v value.Value, safe string) value.Value {
	text := url.QueryEscape(plain(v))
	if !strings.Contains(safe, " ") {
		text = strings.ReplaceAll(text, "+", "%20")
	}
	for _, r := range strings.TrimSpace(safe) {
		text = strings.ReplaceAll(text, url.QueryEscape(string(r)), string(r))
	}
	return value.String(text).DerivedFrom(v)
}
