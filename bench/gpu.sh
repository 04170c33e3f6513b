#!/bin/bash
# Builds the networks and their engines on a bare GPU machine, checks the GPU engine against the oracle and
# against the CPU engine, and times it beside PyTorch. It needs a C compiler, CMake, cmocka, and a python3 (or
# $PYTHON) with PyTorch. Arguments go to bench/gpu.py.
#
# For a machine with no cmocka and no network, first run `bench/gpu.sh pack` on one that has it, and take the
# folder build-cmocka along.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${BUILD:-build-gpu}

if [ "${1:-}" = pack ]; then
    mkdir -p build-cmocka
    cp --dereference "$(cc -print-file-name=libcmocka.so)"{,.0} /usr/include/cmocka.h build-cmocka
    exit
fi

cmake -S . -B "$build" -DRANKLE_CORE_ONLY=ON -DCMAKE_PREFIX_PATH="$PWD/build-cmocka" >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target test_gpu_engine test_gpu_training gpu_speed >/dev/null
for test in test_gpu_training test_gpu_engine; do
    RANKLE_REQUIRE_GPU=1 "$build/tests/c/$test" 2>&1 | grep -v '^\[ \(RUN\|      OK\) '
done
echo "Built and checked in $SECONDS s"
"${PYTHON:-python3}" bench/gpu.py "$build/gpu_speed" "$@"
echo "$SECONDS s in all"
