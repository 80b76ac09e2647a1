# What the emulated PMU is told of examples/tutorial/near.c, so that its figures are the program's own.

# The least CPU time of three runs on the real processor, in seconds.
cpu_seconds() (
    cpu no-pmu
    for _ in 1 2 3; do papirus stat -e task-clock --csv -o - -- sh -c "exec $1 >/dev/null"; done |
        awk -F, '$1 == "task-clock" && (!least || $2 < least) { least = $2 } END { print least / 1e9 }'
)

# Times both versions. They do the same arithmetic, so what the fix saves was spent waiting for memory.
time_both_versions() {
    patch -s -o "$PRIVATE/fixed.c" near.c fix.patch
    cc -O3 -march=native -fopenmp -fno-inline "$PRIVATE/fixed.c" -o "$PRIVATE/fast"
    slow_seconds=$(cpu_seconds ./slow) fast_seconds=$(cpu_seconds "$PRIVATE/fast")
    echo "CPU time: $slow_seconds s before the fix, $fast_seconds s after"
    [ "$(./slow)" = "$("$PRIVATE/fast")" ]
    awk "BEGIN { exit !($slow_seconds > 1.5 * $fast_seconds) }"
}

# declare_work SECONDS PASSES: a run takes so long, and reads the 4 million cache lines of its points so
# often from memory. It tests 200 million vectors of eight points. GCC's loop for one has 12 instructions,
# with two loads, three plain operations and an FMA. The model's core has 16 billion slots a second.
declare_work() {
    cpu "$MACHINE" "$(awk -v seconds="$1" -v passes="$2" -v fast="$fast_seconds" 'BEGIN {
        vectors = 2e8 / seconds; lines = 4e6 * passes / seconds
        retiring = 12 * vectors / 16e9; if (retiring > fast / seconds) retiring = fast / seconds
        printf "instructions=%e,loads=%e,", 12 * vectors, 2 * vectors
        printf "fp_double_512=%e,fma_double_512=%e,", 3 * vectors, vectors
        printf "l1_misses=%e,l2_misses=%e,l3_misses=%e,", lines, lines, lines
        printf "retiring=%.9f,backend_bound=%.9f,", retiring, 1 - retiring
        printf "memory_bound=%.9f", 1 - fast / seconds
    }')"
    export PMU_MODEL_PARANOID=2
}

# The report of slow.json, had the program reached this percentage of its roof. What it really reaches
# depends on how busy the machine is.
advice_at() {
    sed -E "s/(\"percent\": )[0-9.e+-]+/\1$1/" slow.json >"$PRIVATE/reached.json"
    papirus report "$PRIVATE/reached.json"
}

# The kernel's part of the CPU time in a saved result of `stat`.
kernel_share() {
    papirus report --csv "$1" | awk -F, '{ value[$2] = $3 } END { print value["system_seconds"] / value["task-clock"] * 1e9 }'
}
