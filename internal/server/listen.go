package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	headerTimeout, readTimeout = 10 * time.Second, 30 * time.Second
	writeTimeout, idleTimeout  = time.Minute, time.Minute
	probeTimeout               = 5 * time.Second
	largestHeader              = 64 << 10
	// mostConnections leaves files for the passes, however many callers there are.
	mostConnections = 1024
)

// Listen opens a TCP listener. With a certificate it speaks TLS, and takes up a renewed one by itself.
func Listen(address, certFile, keyFile string) (net.Listener, error) {
	var config *tls.Config
	if certFile != "" {
		renewing := &certificate{certFile: certFile, keyFile: keyFile}
		if _, err := renewing.get(nil); err != nil {
			return nil, fmt.Errorf("read the certificate: %w", err)
		}
		// With HTTP/1.1, six tabs with a live stream each would use up a browser's connections.
		config = &tls.Config{GetCertificate: renewing.get, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	if listener = netutil.LimitListener(listener, mostConnections); config != nil {
		listener = tls.NewListener(listener, config)
	}
	return listener, nil
}

// Serve serves in the background until stop is called.
func Serve(listener net.Listener, handler http.Handler) (stop func()) {
	streams, endStreams := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ErrorLog: log.New(io.Discard, "", 0), // port scanners are not news
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: largestHeader,
		BaseContext: func(net.Listener) context.Context { return streams },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	go func() { _ = server.Serve(listener) }() // it ends only when it is told to
	return func() {
		endStreams()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _, _ = server.Shutdown(ctx), server.Close(), listener.Close() // Serve may not have begun
	}
}

type connKey struct{}
