#!/usr/bin/env bash
# Runs outside cases against a fresh server: nosql-query.jsonl, tsql.jsonl and kql.jsonl through
# their own runners, and query-plans.jsonl through nosql_plan_cases.py. Fails unless just the known
# cases fail. A KQL case outside the core area may instead be refused by name.
#
#   tests/shared_cases.sh CASES_FOLDER
set -euo pipefail

# st-distance expects 3,345.269817 m. The arc is 3,345.269740 m, by Vincenty's formula as well as
# by ours, and the runner allows a thousandth of a millimetre for each kilometre.
readonly KNOWN_FAILURES="samples/st-distance"

cases=$(realpath "${1:?usage: tests/shared_cases.sh CASES_FOLDER}")
cd "$(dirname "$0")"
export PATH="$PWD/../.deps/build/bin:$PATH"
export COSMOS_DISABLE_IMDS_ACCESS=true
export PARALLAX_BINARY="${PARALLAX_BINARY:-$PWD/../build/bin/parallax}"

folder=$(mktemp -d)
touch "$folder/log"
XDG_STATE_HOME="$folder/state" "$PARALLAX_BINARY" serve --data "$folder/data" --port 0 --sql-port 0 \
  --mongo-port 0 >"$folder/log" &
server=$!
trap 'kill "$server" && wait "$server"; rm -rf "$folder"' EXIT
until [[ $(<"$folder/log") =~ AccountEndpoint=([^;]+)\;AccountKey=([^;]+)\;.*Server=[^,]+,([0-9]+)\; ]]; do
  kill -0 "$server"
  sleep 0.1
done

node "$cases/run-nosql.mjs" --endpoint "${BASH_REMATCH[1]}" --key "${BASH_REMATCH[2]}" \
  "$cases/nosql-query.jsonl" | tee "$folder/report" || true
grep -q ' passed, ' "$folder/report"
if sed -n 's/^FAIL //p' "$folder/report" | grep -vxF "$KNOWN_FAILURES"; then
  echo "The cases just above should pass." >&2
  exit 1
fi

node "$cases/run-tsql.mjs" --host 127.0.0.1 --port "${BASH_REMATCH[3]}" --key "${BASH_REMATCH[2]}" \
  "$cases/tsql.jsonl"

run_kql() {
  node "$cases/run-kql.mjs" --endpoint "${BASH_REMATCH[1]}" --key "${BASH_REMATCH[2]}" \
    --database cases "$@" "$cases/kql.jsonl"
}
echo '{"id": "1"}' | XDG_STATE_HOME="$folder/state" "$PARALLAX_BINARY" import cases/unused -
run_kql --area core
run_kql >"$folder/report" || true
grep -v '^FAIL ' "$folder/report" | grep -B9 ' passed, '
if grep '^FAIL ' "$folder/report" | grep -Ev ': error: .*(not supported|supported only)'; then
  echo "The cases just above should pass, or be refused by name." >&2
  exit 1
fi

python nosql_plan_cases.py "$cases/query-plans.jsonl"
