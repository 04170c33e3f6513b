#!/bin/bash
# install-packages.sh GROUP...: installs those Debian or Ubuntu packages of the groups that are missing.
set -euo pipefail

declare -A groups=(
    [build]="gcc libc6-dev cmake ninja-build pkg-config libcmocka-dev libhdf5-dev libinih-dev
             libjansson-dev liblapacke-dev libmatio-dev libopenblas-pthread-dev libpopt-dev
             libssl-dev libxxhash-dev libzip-dev"
    [python]="ca-certificates python3 python3-venv"
    [lint]="clang-format clang-tidy python3 shellcheck"
    [deb]="dpkg-dev file"
    [cross]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
    [bench]="g++ libblis-dev libdnnl-dev time"
    [slurm]="iproute2 munge slurm-client slurmctld slurmd strace"
    [ci]="ccache chromium pocl-opencl-icd"
)

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get; docs/install.md lists what to install by hand." >&2
    exit 0
fi

missing=()
for group in "$@"; do
    for package in ${groups[$group]}; do
        state=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
        grep -qx installed <<<"$state" || missing+=("$package")
    done
done
[ ${#missing[@]} -gt 0 ] || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3
    -o Acquire::http::Timeout=20)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
echo "Installing ${missing[*]}"
"${apt[@]}" update || true # one source out of reach need not stop the rest
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
