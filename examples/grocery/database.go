package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	_ "modernc.org/sqlite"             // registers "sqlite"

	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/store/sqlstore"
)

// openStore returns the store that -db names, and the function that closes it.
func openStore(ctx context.Context, name string) (store.Store, func(), error) {
	if name == "memory" {
		return store.NewMemory(), func() {}, nil
	}
	driver := "sqlite"
	if strings.HasPrefix(name, "postgres://") || strings.HasPrefix(name, "postgresql://") {
		driver = "pgx"
	}
	db, err := sql.Open(driver, name)
	if err != nil {
		return nil, nil, err
	}
	st, err := sqlstore.New(ctx, db, sqlstore.Options{})
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return st, func() { _ = db.Close() }, nil
}

// signingKey returns the ES256 key that signs webhooks. The first replica to start makes it, and
// the others find it in the store. A real shop loads its own with signature.ParsePEM.
func signingKey(ctx context.Context, db store.Store) (*signature.Key, error) {
	record, err := db.Get(ctx, store.Key{Kind: "grocery_key", ID: "signing"})
	if err != nil {
		return nil, err
	}
	if record.Exists() {
		private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), record.Value)
		if err != nil {
			return nil, err
		}
		return signature.NewKey("", private)
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if record.Value, err = private.Bytes(); err != nil {
		return nil, err
	}
	if err := db.Commit(ctx, record.Put()); err != nil && !errors.Is(err, store.ErrConflict) {
		return nil, err
	}
	return signingKey(ctx, db) // Ours, or that of a replica that was quicker.
}
