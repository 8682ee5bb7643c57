// Package testenv finds what some tests need from outside the module. Where it is missing, the
// test is skipped with a message, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it when CI is set.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

// Root returns the directory of the module under test.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	tb.Fatal("no go.mod above the working directory")
	return ""
}

// Shared returns the path of a file in the reference material, which lies beside the module.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(tb), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "needs the reference material at ../shared/%s", name)
	}
	return path
}

// Postgres returns the URL of a scratch PostgreSQL server, whose user may create databases.
func Postgres(tb testing.TB) string {
	tb.Helper()
	url := os.Getenv("UCPKIT_TEST_POSTGRES")
	if url == "" {
		Missing(tb, "needs PostgreSQL: set UCPKIT_TEST_POSTGRES to a postgres:// URL")
	}
	return url
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "needs %s on PATH", name)
	}
	return path
}
