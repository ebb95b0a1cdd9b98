# shellcheck shell=bash
# Shared by the scripts in this directory. Sourcing it moves to the root of the repository.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# shellcheck disable=SC2034 # the scripts that source this file use these
{
    BUILD_PACKAGES=(cmake make gcc libc6-dev libelf-dev libdw-dev libjansson-dev zlib1g-dev)
    TEST_PACKAGES=("${BUILD_PACKAGES[@]}" g++ gfortran pkgconf python3 git file dpkg-dev xz-utils libcriterion-dev gcc-12-source
        libopenblas-dev libfftw3-dev openmpi-bin libopenmpi-dev clang 'libomp-dev|libomp-*-dev' gdb valgrind graphviz
        libunwind-dev libgc-dev rpm mpich libmpich-dev)
    GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio gcc-12)
    DOWNLOADS=${XDG_CACHE_HOME:-$HOME/.cache}/ulmt
    GOMP_SUITE_CACHE=build/test/gomp_suite/cache
    OLDEST_GLIBC=2.28
    PORTABLE_TOOLCHAIN=$DOWNLOADS/portable-toolchain
    CONDA_TARGET=x86_64-conda-linux-gnu
}

say() {
    printf '==> %s\n' "$*"
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    local alternatives
    IFS='|' read -ra alternatives <<<"$1"
    [[ $(dpkg-query --show --showformat=' ${db:Status-Status}' "${alternatives[@]}" 2>/dev/null) == *' installed'* ]]
}

# need_packages PACKAGE...: installs those that are missing, and says so. 'A|B' installs A unless B is there.
need_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. If the next steps fail, install what corresponds to: $*"
        return
    fi
    for package; do
        is_installed "$package" || missing+=("${package%%|*}")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    say "Installing missing packages: ${missing[*]}"
    local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
    "${apt[@]}" update || say "Some package lists could not be refreshed; using those at hand"
    "${apt[@]}" install --yes --no-remove --no-install-recommends "${missing[@]}" >/dev/null || die "cannot install ${missing[*]}"
}

# need_python_packages DIRECTORY REQUIREMENT...: keeps a virtual environment there that holds them.
need_python_packages() {
    local directory=$1
    shift
    [[ $(cat "$directory/requirements" 2>/dev/null) == "$*" ]] && return
    need_packages python3 python3-venv
    say "Installing into $directory: $*"
    python3 -m venv --clear "$directory"
    "$directory/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@" || die "cannot install $*"
    echo "$*" >"$directory/requirements"
}

# need_conda_packages DIRECTORY [MICROMAMBA OPTION]... PACKAGE...: keeps an environment from conda-forge there.
need_conda_packages() {
    local directory=$1
    shift
    command -v micromamba >/dev/null || die "install micromamba, which fetches these from conda-forge: $*"
    mkdir -p "$DOWNLOADS"
    (
        flock 9 # checks that run side by side share the environments
        [[ $(cat "$directory/requirements" 2>/dev/null) == "$*" ]] && exit
        say "Installing from conda-forge into $directory: $*"
        rm -rf "$directory"
        quietly micromamba create --yes --prefix "$directory" --override-channels --channel conda-forge "$@"
        echo "$*" >"$directory/requirements"
    ) 9>"$DOWNLOADS/conda.lock"
}

# A current GCC for the oldest glibc that libulmt supports.
need_portable_toolchain() {
    need_conda_packages "$PORTABLE_TOOLCHAIN" gcc_impl_linux-64=14 gxx_impl_linux-64=14 gfortran_impl_linux-64=14 \
        "sysroot_linux-64=$OLDEST_GLIBC" elfutils jansson zlib patchelf
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    die "failed: $*"
}

# configure_project DIRECTORY [CMAKE OPTION]...
configure_project() {
    local directory=$1
    shift
    quietly cmake -S . -B "$directory" "$@"
}

# build_project DIRECTORY [CMAKE OPTION]...
build_project() {
    say "Building in $1"
    configure_project "$@"
    quietly cmake --build "$1" --parallel "$(nproc)"
}

# run_tests DIRECTORY [CTEST OPTION]...
run_tests() {
    ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$((($(nproc) + 4) / 2))" "${@:2}"
}
