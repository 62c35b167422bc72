// Package gitea takes a pull request from opening to applied on a real Gitea. Its tests have the build tag lab.
package gitea
