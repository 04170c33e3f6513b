#!/bin/bash
# fetch-arm64-cmocka.sh FOLDER: unpacks Debian's arm64 cmocka there, for the cross build. It keeps package
# lists of its own, so the system gains no foreign architecture.
set -euo pipefail
[ ! -e "$1/usr/include/cmocka.h" ] || exit 0
mkdir -p "$1/lists/partial"
cd "$1"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Retries=3
    -o Acquire::http::Timeout=20 -o Acquire::Languages=none -o Dir::State::Lists="$PWD/lists"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update 2>/dev/null || true # one source out of reach need not stop the rest
"${apt[@]}" download libcmocka0 libcmocka-dev
for package in ./*.deb; do
    dpkg-deb --extract "$package" .
done
