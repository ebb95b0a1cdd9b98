#!/bin/sh
# A compiler launcher. usage: swap-compiler.sh WANTED GIVEN ARGUMENT...
wanted=$1
shift 2
exec "$wanted" "$@"
