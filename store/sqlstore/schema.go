package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrNewerFormat reports tables that a later release has migrated. Their content is untouched.
var ErrNewerFormat = errors.New("the tables are of a newer format")

// migrations holds the step to each format, from 1. A released step never changes.
var migrations = [...]string{`CREATE TABLE {p}migrations (
    format INTEGER NOT NULL PRIMARY KEY
);
CREATE TABLE {p}records (
    kind     {text} NOT NULL,
    id       {bytes} NOT NULL,
    version  BIGINT NOT NULL,
    replaced BIGINT NOT NULL DEFAULT 0,
    owner    {bytes} NOT NULL,
    expires  BIGINT,
    due      BIGINT,
    value    {bytes} NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX {p}records_expires ON {p}records (expires) WHERE expires IS NOT NULL;
CREATE INDEX {p}records_due ON {p}records (kind, due) WHERE due IS NOT NULL;
`}

var prefixPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)

// checkPrefix returns the prefix to use. It goes into SQL unquoted.
func checkPrefix(prefix string) (string, error) {
	prefix = cmp.Or(prefix, "ucp_")
	if !prefixPattern.MatchString(prefix) || strings.HasPrefix(prefix, "sqlite_") || strings.HasPrefix(prefix, "pg_") {
		return "", fmt.Errorf(`sqlstore: Prefix %q must be up to 40 lower-case letters, digits and underscores, `+
			`start with a letter and not with "pg_" or "sqlite_": for example "shop_"`, prefix)
	}
	return prefix, nil
}

// DDL returns the migrations, for those who apply them by themselves and set
// [Options.ManualMigrations]. Element i is a script that takes the tables from format i to i+1
// and records that it has; run it in a transaction. Later releases only append. The prefix is
// that of [Options].
func DDL(dialect Dialect, prefix string) ([]string, error) {
	prefix, err := checkPrefix(prefix)
	if err != nil {
		return nil, err
	}
	switch dialect {
	case SQLite:
		return sqliteDialect().ddl(prefix), nil
	case PostgreSQL:
		return postgresDialect().ddl(prefix), nil
	}
	return nil, fmt.Errorf("sqlstore: unknown dialect %q; use %q or %q", dialect, SQLite, PostgreSQL)
}

func (d *dialect) ddl(prefix string) []string {
	scripts := make([]string, len(migrations))
	for i, step := range migrations {
		scripts[i] = d.spell(prefix, fmt.Sprintf("%sINSERT INTO {p}migrations (format) VALUES (%d);\n", step, i+1))
	}
	return scripts
}

// migrate brings the tables to the latest format. Where they have it, it only reads.
func (s *Store) migrate(ctx context.Context, prefix string, manual bool) error {
	var format int
	err := s.withConn(ctx, 0, func(ctx context.Context, conn *sql.Conn) (err error) {
		format, err = s.format(ctx, conn, prefix)
		return err
	})
	if err != nil || format == len(migrations) {
		return err
	}
	if manual {
		return fmt.Errorf("the tables with prefix %q are at format %d, not %d, and Options.ManualMigrations is set; "+
			"apply the scripts of sqlstore.DDL from index %d on", prefix, format, len(migrations), format)
	}
	return s.transact(ctx, 0, func(ctx context.Context, conn *sql.Conn) (string, error) {
		if lock := s.dialect.lockSchema; lock != "" {
			if _, err := conn.ExecContext(ctx, lock); err != nil {
				return "", err
			}
		}
		format, err := s.format(ctx, conn, prefix) // another replica may have been first
		if err != nil || format == len(migrations) {
			return rollback, err
		}
		_, err = conn.ExecContext(ctx, strings.Join(s.dialect.ddl(prefix)[format:], ""))
		return commit, err
	})
}

// format returns that of the tables, or 0 if there are none.
func (s *Store) format(ctx context.Context, conn *sql.Conn, prefix string) (int, error) {
	var tables, format int
	table := prefix + "migrations"
	if err := conn.QueryRowContext(ctx, s.dialect.countTables, table).Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	if err := conn.QueryRowContext(ctx, "SELECT coalesce(max(format), 0) FROM "+table).Scan(&format); err != nil {
		return 0, fmt.Errorf("read %s (if that table is your own, choose another Options.Prefix): %w", table, err)
	}
	if format < 0 || format > len(migrations) {
		return 0, final{fmt.Errorf("%w: %s says %d, and this release knows up to %d; upgrade ucpkit",
			ErrNewerFormat, table, format, len(migrations))}
	}
	return format, nil
}
