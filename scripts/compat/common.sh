# shellcheck shell=bash disable=SC2034
# What the checks of test-compat.sh share.

cache=$DOWNLOADS/compat
library=$PWD/build/libulmt.so
consumer=test/install/consumer
newest_release=16 # of GCC
runner=(python3 -I -S test/support/run_preloaded.py)
# Each check gets two directories of its own, the second outside the checkout.
work=
outside=

run_preloaded() {
    "${runner[@]}" "$@"
}
