// Uses go-mssqldb, unmodified, as Grafana does, and prints what it finds as JSON.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func all(rows *sql.Rows, err error) (table [][]any) {
	for must(rows, err).Next() {
		cells := make([]any, len(must(rows.Columns())))
		for i := range cells {
			cells[i] = new(any)
		}
		must(0, rows.Scan(cells...))
		table = append(table, cells)
	}
	return must(table, rows.Err())
}

func main() {
	db := must(sql.Open("sqlserver", os.Args[1]))
	db.SetMaxOpenConns(1) // So each query resets the connection that the last one used.
	at := time.Date(2024, 2, 29, 23, 0, 0, 123456700, time.FixedZone("", 19800))
	found := map[string]any{
		"tables":  all(db.Query("SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES ORDER BY 1")),
		"columns": all(db.Query("SELECT name FROM sys.columns WHERE object_id = OBJECT_ID(@p1) ORDER BY column_id", "totals")),
		"notes":   all(db.Query("SELECT id, note FROM orders WHERE total < @most ORDER BY id", sql.Named("most", 25))),
		"echo":    all(db.Query("SELECT @p1, @p2, @p3, @p4, @p5", mssql.VarChar("é語"), at, true, 1.5, nil)),
	}

	var count int64
	transaction := must(db.Begin())
	must(transaction.Exec("SELECT @count = COUNT(*) + @@TRANCOUNT FROM orders", sql.Named("count", sql.Out{Dest: &count})))
	found["count"] = must(count, transaction.Commit())

	brief, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_, err := db.ExecContext(brief, "WHILE 1 = 1 SET NOCOUNT OFF")
	found["cancelled"] = errors.Is(err, context.DeadlineExceeded)

	var failure mssql.Error
	_, err = db.Exec("SELECT * FROM nothing")
	errors.As(err, &failure)
	found["error"] = failure.Number
	must(0, json.NewEncoder(os.Stdout).Encode(found))
}
