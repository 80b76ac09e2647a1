//! The kernels for AArch64.

use std::arch::{asm, is_aarch64_feature_detected as has};
use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

use super::{Arithmetic, Page, Pattern, Sums, Traffic, Vector};

/// `\r` is the number of each accumulator in turn, and register 31 holds ones. The A64FX, whose two
/// units take nine cycles, needs eighteen accumulators.
macro_rules! arithmetic {
    ($precision:ident Scalable $($rest:tt)+) => {
        arithmetic!(@ "sve", "ldr z31, [x1]\nptrue p0.b", r"z\r, [x2, #\r, mul vl]", $precision Scalable $($rest)+)
    };
    ($precision:ident $($rest:tt)+) => {
        arithmetic!(@ "neon", "ldr q31, [x1]", r"q\r, [x2, #256*\r]", $precision $($rest)+)
    };
    (@ $needs:tt, $first:literal, $sum:literal,
        $precision:ident $width:ident [$fmas:literal, $additions:literal] $instruction:literal) => {{
        #[target_feature(enable = $needs)]
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only registers that are declared to change.
            unsafe {
                asm!(
                    $first,
                    each_of_24!(), concat!("ldr ", $sum), ".endr",
                    ".p2align 5", "2:", each_of_24!(), $instruction, ".endr", "subs x0, x0, #1", "b.ne 2b",
                    each_of_24!(), concat!("str ", $sum), ".endr",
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
            fmas: $fmas,
            additions: $additions,
            products: 0,
            is_detected: || has!($needs),
            code,
        }
    }};
}

macro_rules! each_of_24 {
    () => {
        ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
    };
}

pub static ARITHMETIC: &[Arithmetic] = &[
    arithmetic!(Double Scalar [0, 24] r"fadd d\r, d\r, d31"),
    arithmetic!(Double Scalar [24, 0] r"fmadd d\r, d31, d31, d\r"),
    arithmetic!(Double Bits128 [0, 24] r"fadd v\r\().2d, v\r\().2d, v31.2d"),
    arithmetic!(Double Bits128 [24, 0] r"fmla v\r\().2d, v31.2d, v31.2d"),
    arithmetic!(Double Scalable [0, 24] r"fadd z\r\().d, z\r\().d, z31.d"),
    arithmetic!(Double Scalable [24, 0] r"fmla z\r\().d, p0/m, z31.d, z31.d"),
    arithmetic!(Single Scalar [0, 24] r"fadd s\r, s\r, s31"),
    arithmetic!(Single Scalar [24, 0] r"fmadd s\r, s31, s31, s\r"),
    arithmetic!(Single Bits128 [0, 24] r"fadd v\r\().4s, v\r\().4s, v31.4s"),
    arithmetic!(Single Bits128 [24, 0] r"fmla v\r\().4s, v31.4s, v31.4s"),
    arithmetic!(Single Scalable [0, 24] r"fadd z\r\().s, z\r\().s, z31.s"),
    arithmetic!(Single Scalable [24, 0] r"fmla z\r\().s, p0/m, z31.s, z31.s"),
];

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
        Traffic { pattern: Pattern::$pattern, is_detected: || suits($needs), code }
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
