#!/usr/bin/env bash
# Usage: snowball.sh PREFIX
# Builds the Snowball stemmers into PREFIX/lib and PREFIX/include. conda-forge has no package of the
# C library, and this is the last release of Snowball's Python package that holds its source.
set -euo pipefail
prefix=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python -m pip download --quiet --no-deps --no-binary pystemmer pystemmer==2.0.1
tar -xf ./*.tar.gz --strip-components=2 --wildcards '*/libstemmer_c'
gcc -O2 -fPIC -c runtime/*.c src_c/stem_UTF_8_*.c libstemmer/libstemmer_utf8.c
gcc-ar rcs "$prefix/lib/libstemmer.a" ./*.o
cp include/libstemmer.h "$prefix/include"
install -D --mode 644 COPYING "$prefix/share/licenses/snowball/COPYING"
