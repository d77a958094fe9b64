#!/usr/bin/env bash
# Usage: duckdb.sh VERSION FOLDER
# Puts a prebuilt libduckdb and the headers of the same version in FOLDER/lib and FOLDER/include,
# and the licences of all that it holds in FOLDER/licenses.
# No one package has both: the library is in DuckDB's npm package, the headers in its Python one.
set -euo pipefail
version=$1
folder=$2
architecture=$(node --print process.arch)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$folder/lib" "$folder/include" "$folder/licenses"
npm pack --silent --pack-destination "$scratch" \
  "@duckdb/node-bindings-linux-$architecture@$version-r.1" >/dev/null
tar -xf "$scratch"/*.tgz -C "$folder/lib" --strip-components=1 package/libduckdb.so

python -m pip download --quiet --no-deps --no-binary duckdb --dest "$scratch" "duckdb==$version"
tar -xf "$scratch/duckdb-$version.tar.gz" -C "$folder/include" --strip-components=5 \
  "duckdb-$version/external/duckdb/src/include"
tar -xf "$scratch/duckdb-$version.tar.gz" -C "$folder/licenses" --strip-components=3 \
  --wildcards '*/external/duckdb/'{,src/*/,third_party/*/}LICENSE
