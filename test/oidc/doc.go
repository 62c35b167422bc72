// Package oidc signs in to the daemon at a real OpenID provider, Glewlwyd. Its tests have the build tag lab.
package oidc
