#!/usr/bin/env bash
# checked.sh FOLDER COMMAND...
# Runs a command, and fails if any process under it wrote a sanitizer's report. Exit statuses would
# miss some, since tests kill servers and expect client commands to fail.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
reports=$(realpath -m "$1")
shift
rm -rf "$reports"
mkdir -p "$reports"

export PARALLAX_SANITIZED=true
export ARROW_DEFAULT_MEMORY_POOL=system  # The sanitizers cannot see into Arrow's own.
export ASAN_OPTIONS="log_path=$reports/report:handle_abort=1"
export UBSAN_OPTIONS="log_path=$reports/report:print_stacktrace=1"
export TSAN_OPTIONS="log_path=$reports/report:suppressions=$here/threads.supp"

status=0
"$@" || status=$?
if grep -rH '^SUMMARY: ' "$reports"; then exit 1; fi
exit $status
