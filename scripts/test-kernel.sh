#!/usr/bin/env bash
# Tests the kernel module and CPU quotas in Debian's own kernel, emulated by QEMU. This machine's kernel is left alone.
# usage: test-kernel.sh [--linux 5.10 | --linux 6.1 | --linux 6.12]
set -euo pipefail
source "$(dirname "$0")/lib.sh"

series=6.1
if (($#)); then
    [[ $# == 2 && $1 == --linux && $2 =~ ^(5\.10|6\.1|6\.12)$ ]] || die "usage: ${0##*/} [--linux 5.10 | 6.1 | 6.12]"
    series=$2
fi
build=$PWD/build-kernel/$series
guest=$build/guest
hang_seconds=1500

# dependency PACKAGE PATTERN: the first of the package's dependencies that matches.
dependency() {
    apt-cache depends "$1" 2>/dev/null | awk -v pattern="$2" '/Depends:/ && $2 ~ pattern && !found++ { print $2 }'
}

# From here on apt reads Debian 11's lists, from this machine's mirror. Its own lists are left alone.
use_debian_11() {
    local state=$DOWNLOADS/apt-debian-11 mirror
    # shellcheck disable=SC2016 # the variable is apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
    mkdir -p "$state/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bullseye main" >"$state/sources.list"
    printf '%s "%s";\n' Dir::Etc::SourceList "$state/sources.list" Dir::Etc::SourceParts /dev/null Dir::State "$state" \
        Dir::State::status /dev/null Dir::Cache "$state" >"$state/apt.conf"
    export APT_CONFIG=$state/apt.conf
    quietly apt-get -o Acquire::Retries=3 update
}

# Sets release to that of the newest kernel of the series, and kernel to where its packages are unpacked.
find_kernel() {
    local meta=linux-headers-$series-cloud-amd64
    [[ $series != 6.12 ]] && meta=linux-headers-cloud-amd64
    [[ $series == 5.10 ]] && use_debian_11
    release=$(dependency "$meta" "^linux-headers-${series}[.]") || true
    release=${release#linux-headers-}
    [[ $release ]] || die "apt offers no Linux $series in $meta: this needs Debian 12 and a recent apt-get update"
    kernel=${XDG_CACHE_HOME:-$HOME/.cache}/ulmt/linux-$release
}

fetch_kernel() {
    local headers=linux-headers-$release partial=$kernel.partial package
    say "Fetching Linux $release into $kernel"
    rm -rf "$partial"
    mkdir -p "$partial"
    (
        cd "$partial"
        quietly apt-get -o Acquire::Retries=3 download "linux-image-$release" "$headers" \
            "$(dependency "$headers" '-common$')" "$(dependency "$headers" '^linux-kbuild')"
        for package in *.deb; do
            dpkg-deb --extract "$package" .
        done
        rm -rf ./*.deb {.,usr}/lib/modules/*/kernel
        sed -i "s|/usr/src/|$kernel/usr/src/|" "usr/src/$headers/Makefile"
        sed -i 's/gcc-10/gcc-12/' "usr/src/$headers/.kernelvariables"
    )
    mv "$partial" "$kernel"
}

build_guest_software() {
    local headers=$kernel/usr/src/linux-headers-$release
    say "Building for Linux $release"
    configure_project "$build" -DULMT_TESTS=ON -DULMT_WERROR=ON -DULMT_KERNEL_HEADERS="$headers"
    quietly cmake --build "$build" --parallel "$(nproc)" --target kmod guest_programs
    mkdir -p "$build/pmu"
    cp -u test/guest/pmu/* "$build/pmu"
    quietly make -C "$headers" M="$build/pmu" CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-Werror modules
}

# copy_libraries FILE...: what they link goes to the same paths in the guest.
copy_libraries() {
    ldd "$@" | grep -oP '\s\K/\S+(?= \()' | sort -u | xargs cp --dereference --parents --target-directory="$guest"
}

make_initrd() {
    local programs=("$build"/test/guest/bin/* "$build"/{examples/kmod_ticks,test/api/api_interruptible,libulmt.so.1})
    rm -rf "$guest"
    mkdir -p "$guest"/{bin,dev,etc,proc,sys,test,tmp}
    cp /bin/busybox "$guest/bin"
    cp test/guest/init "$guest"
    cp "${programs[@]}" "$build/kernel/module/ulmt.ko" "$build/pmu/standin_pmu.ko" "$guest/test"
    copy_libraries "${programs[@]}"
    chmod -R a+rX "$guest"
    (cd "$guest" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$build/initrd"
}

boot() {
    local options=(console=ttyS0 loglevel=4 panic=-1 oops=panic mitigations=off 'slub_debug=FZP,kmalloc-*,perf_event')
    # A busy host stops the guest's CPUs for any length of time: nothing in the guest may time itself.
    options+=(tsc=reliable no_timer_check nowatchdog rcupdate.rcu_cpu_stall_suppress=1)
    options+=("tsc_early_khz=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)")
    timeout --foreground "$hang_seconds" qemu-system-x86_64 -accel tcg,thread=multi -cpu qemu64 -smp 2 -m 512 \
        -nodefaults -nic none -display none -serial stdio -no-reboot \
        -kernel "$kernel/boot/vmlinuz-$release" -initrd "$build/initrd" -append "${options[*]}" </dev/null
}

need_packages "${TEST_PACKAGES[@]}" "${GUEST_PACKAGES[@]}"
find_kernel
[[ -d $kernel ]] || fetch_kernel
build_guest_software
make_initrd
say "Booting"
log=$build/console.log
boot | sed -u 's/\r//' | tee "$log" || true

grep -q 'ALL RAN' "$log" || echo "FAIL the guest crashed or hung" | tee -a "$log"
passed=$(grep -c 'PASS ' "$log") || true
failed=$(grep -c 'FAIL ' "$log") || true
echo "$passed passed, $failed failed"
((failed == 0))
