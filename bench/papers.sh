#!/bin/bash
# The experiments of docs/papers-results.md, each into FOLDER/NAME. A run that was stopped resumes.
#
#   bench/papers.sh FOLDER [NAME...]
#
# RANKLE names the command, THREADS its --threads, and PYTHON an interpreter with NumPy, SciPy and h5py. The
# measured sets are left out unless RANKLE_TEST_DATA is a folder with
# fpga-power/key1.h5, fpga-power/key2.h5 and dpa-contest-v2.ets.
set -euo pipefail
folder=${1:?usage: bench/papers.sh FOLDER [NAME...]}
wanted=" ${*:2} "
measured=${RANKLE_TEST_DATA:-}

simulate() {
    local path=$folder/$1.h5
    [[ -e $path ]] && return
    "${PYTHON:-python3}" "$(dirname "$0")/make_benchmark.py" "${@:2}" "$path.part"
    mv "$path.part" "$path"
}

is_wanted() { [[ $wanted == "  " || $wanted == *" $1 "* ]]; }

rankle() { command "${RANKLE:-rankle}" "$@" --threads "${THREADS:-0}"; }

# run NAME SET OPTIONS...
run() {
    local data=("$folder/$2.h5") task=(--target last-round --byte 11)
    is_wanted "$1" || return 0
    case $2 in
    fpga) data=("$measured/fpga-power/key1.h5" "$measured/fpga-power/key2.h5") ;;
    dpa) data=("$measured/dpa-contest-v2.ets") ;;
    hardware) simulate "$2" "$2" ;;
    desync50) simulate "$2" plain --desync=50 --profiling=11000 --attack=2000 && task=(--target sbox --byte 2) ;;
    *) simulate "$2" "$2" && task=(--target sbox --byte 2) ;;
    esac
    [[ -e ${data[0]} ]] || return 0
    echo "== $1"
    rankle compare "${data[@]}" "${task[@]}" --orders 100 "${@:3}" -o "$folder/$1"
}
mkdir -p "$folder"

# Zaid et al.
losses=(--stop-on last --vary "loss=rkl,nll,cer")
run sizes-fpga fpga --model zaid-aeshd "${losses[@]}" --vary training=4000,8000,12000,18000
run sizes-hardware hardware --model zaid-aeshd "${losses[@]}" --vary training=20000,30000,45000
run sizes-desync desync50 --model zaid-ascad-desync50 "${losses[@]}" --vary training=2500,5000 \
    --validation 1000 --epochs 10 --seeds 3
run masked masked --model zaid-ascad "${losses[@]}"
run noise plain --model zaid-aeshd "${losses[@]}" --training 15000 --vary noise=0,50
run alpha hardware --model zaid-aeshd --stop-on last --loss rkl --training 30000 --vary alpha=1,0.1,10
if is_wanted weights; then
    simulate plain plain
    mkdir -p "$folder/weights"
    for loss in rkl nll cer; do
        rankle train "$folder/plain.h5" --target sbox --byte 2 --model zaid-aeshd --stop-on last --loss $loss \
            -o "$folder/weights/$loss.safetensors"
        rankle explain "$folder/weights/$loss.safetensors" "$folder/plain.h5" -o "$folder/weights/$loss.svg"
    done
fi

# Zhang et al.
recipe=(--scale standard --schedule constant --epochs 50 --batch 200)
hardware=(hardware --model wouters-aeshd --validation 10000 "${recipe[@]}")
masked=(masked --model wouters-ascad --validation 10000 "${recipe[@]}")
fpga=(fpga --model wouters-aeshd --validation 4000 "${recipe[@]}")
dpa=(dpa --model wouters-aeshd --validation 3000 "${recipe[@]}")

rules=(--vary "stop-on=geea,ge,gebvd,mi,delta" --vary "leakage=id loss=nll,hw loss=cer" --lr 5e-3)
run rules-fpga "${fpga[@]}" "${rules[@]}"
run rules-hardware "${hardware[@]}" "${rules[@]}"
run rules-masked "${masked[@]}" "${rules[@]}"

losses=(--vary "loss=geea,nll,cer,rkl,cor" --vary "leakage=id,hw" --stop-on "loss,geea"
    --tune "lr=1e-3,3e-3,1e-2" --rungs 1)
run losses-fpga "${fpga[@]}" "${losses[@]}"
run losses-dpa "${dpa[@]}" "${losses[@]}"
run losses-hardware "${hardware[@]}" "${losses[@]}"
run losses-masked "${masked[@]}" "${losses[@]}"

geea=(masked --model wouters-ascad --validation 10000 --schedule constant --lr 3e-3 --leakage hw --loss geea)
run bias "${geea[@]}" --batch 200 --stop-on last --vary epochs=2,5,15 --batch-bias
run batches "${geea[@]}" --epochs 25 --vary batch=200,10,50,500
run partitions "${hardware[@]}" --lr 5e-3 --stop-on geea,ge --partitions 30
