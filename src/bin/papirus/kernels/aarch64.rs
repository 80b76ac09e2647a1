//! The kernels for AArch64.

use std::arch::{asm, is_aarch64_feature_detected as has};
use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

use super::{Arithmetic, Page, Pattern, Sums, Traffic, Vector};

/// Rounds of integer instructions.
pub fn instructions(rounds: NonZeroU64) {
    // SAFETY: only the named registers and the flags change.
    unsafe {
        asm!(
            "2:", ".rept 8", "add {sum}, {sum}, {rounds}", ".endr",
            "subs {rounds}, {rounds}, #1", "b.ne 2b",
            rounds = inout(reg) rounds.get() => _,
            sum = inout(reg) 0u64 => _,
            options(nomem, nostack),
        );
    }
}

/// Rounds of conditional branches.
pub fn branches(rounds: NonZeroU64) {
    // SAFETY: as above. The count is not zero inside the loop, so no `udf` is reached.
    unsafe {
        asm!(
            "2:",
            ".rept 2", "cmp {rounds}, #0", "b.eq 3f", "b.ne 4f", "3: udf #0", "4:", ".endr",
            "subs {rounds}, {rounds}, #1", "b.ne 2b",
            rounds = inout(reg) rounds.get() => _,
            options(nomem, nostack),
        );
    }
}

/// # Safety
/// `length` is not 0, and both vectors have that many elements; `down`'s are `step` bytes apart.
pub unsafe fn dot(across: *const f64, down: *const f64, step: usize, length: usize) -> f64 {
    let sum;
    // SAFETY: the loop reads only those elements.
    unsafe {
        asm!(
            "2:", "ldr {term:d}, [{across}], #8", "ldr {factor:d}, [{down}]",
            "fmul {term:d}, {term:d}, {factor:d}", "fadd {sum:d}, {sum:d}, {term:d}",
            "add {down}, {down}, {step}", "subs {length}, {length}, #1", "b.ne 2b",
            across = inout(reg) across => _,
            down = inout(reg) down => _,
            step = in(reg) step,
            length = inout(reg) length => _,
            term = out(vreg) _,
            factor = out(vreg) _,
            sum = inout(vreg) 0f64 => sum,
            options(readonly, nostack),
        );
    }
    sum
}

/// Takes the line of `byte` out of every cache, and writes it to memory if it was changed.
pub fn flush(byte: &u8) {
    // SAFETY: the address is valid, Linux lets programs do this, and no data changes.
    unsafe { asm!("dc civac, {}", in(reg) byte, options(nostack, preserves_flags)) }
}

/// Waits for the flushes so far.
pub fn finish_flushes() {
    // SAFETY: it only waits.
    unsafe { asm!("dsb sy", options(nostack, preserves_flags)) }
}

/// `\r` is the number of each accumulator in turn, and register 31 holds ones.
macro_rules! arithmetic {
    ("sve" $($rest:tt)+) => {
        arithmetic!(@ "sve", "ldr z31, [x1]\nptrue p0.b", r"z\r, [x2, #\r, mul vl]", $($rest)+)
    };
    ($needs:tt $precision:ident $($rest:tt)+) => {
        arithmetic!(@ $needs, "ldr q31, [x1]", r"q\r, [x2, #256*\r]", $precision $($rest)+)
    };
    (@ $needs:tt, $first:literal, $sum:literal, $precision:ident $width:ident $mix:expr, $($instruction:literal)+) => {{
        #[target_feature(enable = $needs)]
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only registers that are declared to change.
            unsafe {
                asm!(
                    $first,
                    each_of_24!(), concat!("ldr ", $sum), ".endr",
                    ".p2align 5", "2:", each_of_24!(), r".if \r < {count}", concat!($($instruction),+), ".endif", ".endr",
                    "subs x0, x0, #1", "b.ne 2b",
                    each_of_24!(), concat!("str ", $sum), ".endr",
                    count = const $mix[0] + $mix[1],
                    inout("x0") rounds.get() => _,
                    in("x1") ones.as_ptr(),
                    in("x2") sums.as_mut_ptr(),
                    out("v0") _, out("v1") _, out("v2") _, out("v3") _, out("v4") _, out("v5") _,
                    out("v6") _, out("v7") _, out("v8") _, out("v9") _, out("v10") _, out("v11") _,
                    out("v12") _, out("v13") _, out("v14") _, out("v15") _, out("v16") _, out("v17") _,
                    out("v18") _, out("v19") _, out("v20") _, out("v21") _, out("v22") _, out("v23") _,
                    out("v31") _, out("p0") _,
                    options(nostack),
                );
            }
        }
        Arithmetic {
            precision: Precision::$precision,
            width: Width::$width,
            mix: $mix,
            needs: $needs,
            can_run: || has!($needs),
            code,
        }
    }};
}

macro_rules! each_of_24 {
    () => {
        ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
    };
}

/// At each width, rounds of `$count` additions and of as many FMAs. `$e` is the letter of an element,
/// and `$v` is how many of them a Neon vector has.
macro_rules! widths {
    ($needs:tt $precision:ident $e:literal $v:literal, $count:literal) => { &[
        arithmetic!($needs $precision Scalar [0, $count, 0], "fadd " $e r"\r, " $e r"\r, " $e "31"),
        arithmetic!($needs $precision Scalar [$count, 0, 0], "fmadd " $e r"\r, " $e "31, " $e "31, " $e r"\r"),
        arithmetic!($needs $precision Bits128 [0, $count, 0], r"fadd v\r\()." $v r", v\r\()." $v ", v31." $v),
        arithmetic!($needs $precision Bits128 [$count, 0, 0], r"fmla v\r\()." $v ", v31." $v ", v31." $v),
        arithmetic!("sve" $precision Scalable [0, $count, 0], r"fadd z\r\()." $e r", z\r\()." $e ", z31." $e),
        arithmetic!("sve" $precision Scalable [$count, 0, 0], r"fmla z\r\()." $e ", p0/m, z31." $e ", z31." $e),
    ] };
}

pub static PURE: &[&[Arithmetic]] = &[
    widths!("neon" Double "d" "2d", 8),
    widths!("neon" Single "s" "4s", 8),
    widths!("fp16" Half "h" "8h", 8),
];

/// The A64FX, whose two units take nine cycles, needs eighteen accumulators.
pub static PEAK: &[&[Arithmetic]] =
    &[widths!("neon" Double "d" "2d", 24), widths!("neon" Single "s" "4s", 24)];

/// A step takes eight vectors, or pairs of them, from each of the arrays at `x4` and `x5`. `\r`
/// numbers them.
macro_rules! traffic {
    ($needs:tt, $load:literal, $store:literal, $stream:literal, $offset:literal, $step:literal) => {
        &[
            traffic!(@ Load, $needs, $offset, $step, $load "x4"),
            traffic!(@ LoadTwo, $needs, $offset, $step, $load "x4", $load "x5"),
            traffic!(@ Update, $needs, $offset, $step, $load "x4", $store "x4", $load "x5", $store "x5"),
            traffic!(@ Axpy, $needs, $offset, $step, $load "x4", $load "x5", $store "x4"),
            traffic!(@ Stream, $needs, $offset, $step, $load "x5", $stream "x4"),
        ]
    };
    (@ $pattern:ident, $needs:tt, $offset:literal, $step:literal, $($access:literal $array:literal),+) => {{
        #[target_feature(enable = $needs)]
        unsafe fn code(first: *mut Page, second: *mut Page, bytes: usize, passes: NonZeroU64) {
            // SAFETY: the caller has seen that the CPU has the instructions. A step divides a page,
            // so they stay within the arrays, and they change only registers that are declared to.
            unsafe {
                asm!(
                    $step, "add x2, x2, x0",
                    "2:", "mov x4, x0", "mov x5, x1",
                    ".p2align 5", "3:", ".irp r,0,1,2,3,4,5,6,7",
                    $(concat!($access, ", [", $array, ", ", $offset, "]"),)+ ".endr",
                    "add x4, x4, x6", "add x5, x5, x6", "cmp x4, x2", "b.lo 3b",
                    "subs x3, x3, #1", "b.ne 2b",
                    in("x0") first,
                    in("x1") second,
                    inout("x2") bytes => _,
                    inout("x3") passes.get() => _,
                    out("v0") _, out("v1") _, out("v2") _, out("v3") _, out("v4") _, out("v5") _,
                    out("v6") _, out("v7") _, out("v10") _, out("v11") _, out("v12") _, out("v13") _,
                    out("v14") _, out("v15") _, out("v16") _, out("v17") _, out("p0") _, out("x4") _,
                    out("x5") _, out("x6") _,
                    options(nostack),
                );
            }
        }
        Traffic { pattern: Pattern::$pattern, can_run: || suits($needs), code }
    }};
}

/// With SVE vectors of 384 bits, which early versions allowed, a step would not divide a page.
fn suits(feature: &str) -> bool {
    feature == "neon" || has!("sve") && papirus::machine::sve_bits().is_power_of_two()
}

pub static TRAFFIC: &[&[Traffic]] = &[
    traffic!(
        "neon",
        r"ldp q\r, q1\r",
        r"stp q\r, q1\r",
        r"stnp q\r, q1\r",
        r"#32*\r",
        "mov x6, #256"
    ),
    traffic!(
        "sve",
        r"ldr z\r",
        r"str z\r",
        r"stnt1b {{z\r\().b}}, p0",
        r"#\r, mul vl",
        "rdvl x6, #8\nptrue p0.b"
    ),
];
