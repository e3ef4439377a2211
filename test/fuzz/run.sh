#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# usage: run.sh BUILD SECONDS TARGET
#
# Runs one fuzz target from the top of the source tree, and prints "passed TARGET" or "failed
# TARGET". With 0 seconds it starts from the seeds alone and makes a fixed number of mutations.
# Otherwise it goes on from the corpus of earlier runs.
set -euo pipefail

build=$1 seconds=$2 target=$3
declare -A SHORT_RUNS=([cm]=500 [commands]=150 [device]=600 [host]=600 [parser]=50000)
folder=$build/runs/$target
options=(-max_len=6000 -timeout=60 -print_final_stats=1 "-artifact_prefix=$folder/")

rm -rf "$folder"/{seeds,short}
if ((seconds == 0)); then
	corpus=$folder/short
	options+=(-seed=1 "-runs=${SHORT_RUNS[$target]}" -reload=0)
else
	corpus=$folder/corpus
	options+=("-max_total_time=$seconds")
fi
mkdir -p "$corpus" "$folder/seeds"

TIMEFORMAT="%0U s of user and %0S s of system time"
if { time "$build/test/fuzz/fuzz-$target" "--seeds=$folder/seeds" "${options[@]}" \
	"$corpus" "$folder/seeds"; } &>"$folder/log"; then
	echo "$target: $(grep -a '^Done' "$folder/log"), $(tail -n 1 "$folder/log")" >&2
	echo "passed $target"
else
	grep -av '^#[0-9]*[[:space:]]*\(NEW\|REDUCE\|pulse\)' "$folder/log" | cut -c 1-200 >&2
	echo "failed $target"
fi
