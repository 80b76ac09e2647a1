# The shell in which a page's commands run, and the functions that its hidden commands can call.
# It is given CHECKOUT, BUILT (cargo's target), PREFIX (the staged install), MACHINE, and PRIVATE,
# a directory that the page's commands do not see.

set -e -o pipefail
cp -r "$CHECKOUT/examples" .
mkdir "$PRIVATE/bin"
export PATH=$PRIVATE/bin:$PREFIX/bin:$PATH

# Open MPI stays on this machine's loopback and shared memory, and puts up with few CPUs and with root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_orte_tmpdir_base=$PRIVATE
ln -s "$(command -v mpirun.openmpi)" "$PRIVATE/bin/mpirun"
ln -s "$(command -v mpicc.openmpi)" "$PRIVATE/bin/mpicc"

# cpu NAME [MIX]: later commands run on this CPU of the PMU model, which counts MIX for each second of
# their CPU time. no-pmu is the real kernel, unless this machine has a PMU.
cpu() {
    unset LD_PRELOAD PMU_MODEL PMU_MODEL_WORK PMU_MODEL_MIX
    if [ "$1" != no-pmu ] || compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null; then
        export LD_PRELOAD=$PREFIX/model/libpapirus_model.so PMU_MODEL=$1 PMU_MODEL_WORK=cpu-time
        [ -z "${2-}" ] || export PMU_MODEL_MIX=$2
    fi
}

# printed PATTERN...: the commands of the block before printed a line that matches each extended regular
# expression. Runs of spaces count as one, and a line starts at its first word.
printed() {
    local pattern lines
    lines=$(awk '{ $1 = $1; print }' "${last_block[@]}")
    for pattern; do
        grep -qE -e "$pattern" <<<"$lines" || { printf 'no line matches %s in:\n%s\n' "$pattern" "$lines"; return 1; }
    done
}

# first_row: the first row under the header of the profile that the block before printed.
first_row() {
    awk 'is_next { print; exit } $1 == "time" { is_next = 1 }' "${last_block[@]}"
}

# Later commands get the virtual environment that has our Python package.
use_python() {
    [ -x "$BUILT/python/bin/python" ] || { echo "$BUILT/python is missing: run make test" >&2; return 1; }
    PATH=$BUILT/python/bin:$PATH
}

# stand_in NAME...: later commands get these programs of stand-ins/, or the real `module`.
stand_in() {
    local name
    for name; do
        case $name in
        module) . /usr/share/modules/init/bash ;;
        # A function comes before the pip of an environment that is activated later.
        pip) pip() { "$CHECKOUT/capi-tests/tests/manual/stand-ins/pip" "$@"; } ;;
        *) cp "$CHECKOUT/capi-tests/tests/manual/stand-ins/$name" "$PRIVATE/bin" ;;
        esac
    done
    hash -r
}

cpu "$MACHINE"
