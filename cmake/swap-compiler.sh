#!/bin/sh
# A compiler launcher that runs GCC in place of the given compiler. usage: swap-compiler.sh GCC GIVEN ARGUMENT...
gcc=$1
shift 2
for argument; do
    shift
    case $argument in
    -flto* | -fuse-ld=*) ;; # GCC spells these differently, and its LTO needs its own linker
    *) set -- "$@" "$argument" ;;
    esac
done
exec "$gcc" "$@"
