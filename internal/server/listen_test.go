package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// issue writes a certificate for loopback with its key into one file.
func issue(t *testing.T, file string, serial int64) []byte {
	public, private, err := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, signErr, keyErr, os.WriteFile(file, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return content
}

func TestTLS(t *testing.T) {
	file, roots := filepath.Join(t.TempDir(), "pair.pem"), x509.NewCertPool()
	roots.AppendCertsFromPEM(issue(t, file, 1))
	listener, err := Listen("127.0.0.1:0", file, file)
	if err != nil {
		t.Fatal(err)
	}
	defer Serve(listener, New(Options{}).Handler())()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	response, err := client.Get("https://" + listener.Addr().String() + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.ProtoMajor != 2 {
		t.Errorf("got %s over %s", response.Status, response.Proto)
	}
}

func TestARenewedCertificateIsTakenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "pair.pem")
		c := &certificate{certFile: file, keyFile: file}
		expectSerial := func(want int64) {
			t.Helper()
			time.Sleep(certificatePace)
			if pair, err := c.get(nil); err != nil || pair.Leaf.SerialNumber.Int64() != want {
				t.Fatalf("want certificate %d: %v", want, err)
			}
		}
		issue(t, file, 1)
		expectSerial(1)
		if err := os.Truncate(file, 10); err != nil {
			t.Fatal(err)
		}
		expectSerial(1)
		issue(t, file, 2)
		expectSerial(2)
	})
}
