package state

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// tablesOf lists the tables of a SQLite state from its schema, each after those that it refers to.
func tablesOf(ctx context.Context, sqlite querier) (ordered []string, err error) {
	edges, err := pairs[string, string](ctx, sqlite, `SELECT t.name, COALESCE(k."table", t.name) FROM sqlite_schema t LEFT JOIN pragma_foreign_key_list(t.name) k
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> 'goose_db_version' ORDER BY t.name`)
	seen := map[string]bool{}
	var visit func(table string)
	visit = func(table string) {
		if seen[table] {
			return
		}
		seen[table] = true
		for _, edge := range edges {
			if edge.first == table {
				visit(edge.second)
			}
		}
		ordered = append(ordered, table)
	}
	for _, edge := range edges {
		visit(edge.first)
	}
	return ordered, err
}

// copyTables makes the tables of one database hold what those of another do. What is sealed stays so.
func copyTables(ctx context.Context, tables []string, from, to *sql.Tx) (rows int, err error) {
	for _, table := range slices.Backward(tables) { // a migration may have put rows in
		if _, err := to.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %q`, table)); err != nil {
			return 0, err
		}
	}
	for _, table := range tables {
		copied, err := copyTable(ctx, table, from, to)
		if err != nil {
			return 0, fmt.Errorf("copy the table %s: %w", table, err)
		}
		rows += copied
	}
	return rows, nil
}

func copyTable(ctx context.Context, table string, from, to *sql.Tx) (copied int, err error) {
	rows, err := from.QueryContext(ctx, fmt.Sprintf(`SELECT * FROM %q`, table))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	values, targets, marks := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range columns {
		columns[i], targets[i], marks[i] = fmt.Sprintf("%q", columns[i]), &values[i], fmt.Sprint("$", i+1)
	}
	insert := fmt.Sprintf(`INSERT INTO %q (%s) VALUES (%s)`, table, strings.Join(columns, ", "), strings.Join(marks, ", "))
	for ; rows.Next(); copied++ {
		if err := rows.Scan(targets...); err != nil {
			return 0, err
		}
		if _, err := to.ExecContext(ctx, insert, values...); err != nil {
			return 0, err
		}
	}
	return copied, rows.Err()
}

// patient lifts the limit on pauses from a transaction of PostgreSQL that keeps no daemon waiting.
const patient = `SET LOCAL idle_in_transaction_session_timeout = 0`

// export writes the state as it is at one moment to an empty file, as a SQLite state.
func (p *postgres) export(ctx context.Context, file string) error {
	copied, err := openSQLite(file, "journal_mode(OFF)")
	if err != nil {
		return err
	}
	defer copied.Close()
	if err := migrateSQLite(ctx, copied); err != nil {
		return err
	}
	return inTransaction(ctx, p.db, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, func(from *sql.Tx) error {
		if _, err := from.ExecContext(ctx, patient); err != nil {
			return err
		}
		return inTransaction(ctx, copied, nil, func(to *sql.Tx) error {
			tables, err := tablesOf(ctx, to)
			if err == nil {
				_, err = copyTables(ctx, tables, from, to)
			}
			if err == nil {
				_, err = to.ExecContext(ctx, forgetSetting, moveSetting)
			}
			return err
		})
	})
}
