#!/bin/bash
# The experiments of docs/papers.md, each into FOLDER/NAME. A run that was stopped resumes.
#
#   bench/papers.sh FOLDER [NAME...]
#
# RANKLE names the command and PYTHON an interpreter with NumPy, SciPy and h5py. The measured sets are left out
# unless RANKLE_TEST_DATA is a folder with fpga-power/key1.h5, fpga-power/key2.h5 and dpa-contest-v2.ets.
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

# run NAME SET OPTIONS...
run() {
    local data=("$folder/$2.h5") task=(--target last-round --byte 11)
    [[ $wanted == "  " || $wanted == *" $1 "* ]] || return 0
    case $2 in
    fpga) data=("$measured/fpga-power/key1.h5" "$measured/fpga-power/key2.h5") ;;
    dpa) data=("$measured/dpa-contest-v2.ets") ;;
    hardware) simulate "$2" "$2" ;;
    desync50) simulate "$2" masked --desync=50 && task=(--target sbox --byte 2) ;;
    *) simulate "$2" "$2" && task=(--target sbox --byte 2) ;;
    esac
    [[ -e ${data[0]} ]] || return 0
    echo "== $1"
    "${RANKLE:-rankle}" compare "${data[@]}" "${task[@]}" --orders 100 "${@:3}" -o "$folder/$1"
}
mkdir -p "$folder"

# Zaid et al.
losses=(--stop-on last --vary "loss=rkl,nll,cer")
run noise plain --model zaid-aeshd "${losses[@]}" --vary noise=0,30,100
run sizes-hardware hardware --model zaid-aeshd "${losses[@]}" --vary training=20000,25000,30000,35000,45000
run sizes-masked masked --model zaid-ascad "${losses[@]}" --vary training=15000,25000,35000,45000
run sizes-fpga fpga --model zaid-aeshd "${losses[@]}" --vary training=3000,6000,9000,12000,18000
run alpha hardware --model zaid-aeshd --stop-on last --loss rkl --training 25000 --vary alpha=1,0.1,5,10,50

# Zhang et al.
recipe=(--scale standard --schedule constant --epochs 50)
hardware=(hardware --model wouters-aeshd --validation 10000 "${recipe[@]}")
masked=(masked --model wouters-ascad --validation 15000 "${recipe[@]}")
fpga=(fpga --model wouters-aeshd --validation 4000 "${recipe[@]}")
dpa=(dpa --model wouters-aeshd --validation 3000 "${recipe[@]}")

rules=(--vary "stop-on=geea,ge,gebvd,mi,delta" --vary "leakage=id loss=nll,hw loss=cer" --batch 50)
run rules-hardware "${hardware[@]}" "${rules[@]}" --lr 1e-3
run rules-masked "${masked[@]}" "${rules[@]}" --lr 3e-3
run rules-fpga "${fpga[@]}" "${rules[@]}" --lr 1e-3

losses=(--vary "loss=geea,nll,cer,rkl,cor" --vary "leakage=id,hw" --stop-on "loss,geea"
    --tune "lr=5e-4,1e-3,5e-3" --tune "batch=50,200")
run losses-hardware "${hardware[@]}" "${losses[@]}"
run losses-masked "${masked[@]}" "${losses[@]}"
run losses-fpga "${fpga[@]}" "${losses[@]}"
run losses-dpa "${dpa[@]}" "${losses[@]}"

run bias masked --model wouters-ascad --validation 15000 --schedule constant --lr 3e-3 --stop-on last \
    --vary epochs=15,35,50 --batch-bias
run batches "${masked[@]}" --loss geea --leakage hw --lr 1e-3 --vary batch=200,10,50,500
run partitions "${hardware[@]}" --batch 50 --lr 1e-3 --stop-on geea,ge --partitions 50
