//! The kernels for x86_64.

use std::arch::{asm, is_x86_feature_detected as has};
use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

use super::{Arithmetic, Page, Pattern, Sums, Traffic, Vector};

/// `\r` is the number of each of twelve accumulators in turn, and register 15 holds ones.
macro_rules! arithmetic {
    (sse $precision:ident $width:ident $kind:literal) => {
        arithmetic!(@ "sse2", $precision, $width, [0, 6, 6], "movups", "xmm", "",
            concat!(".if \\r < 6\nadd", $kind, " xmm\\r, xmm15\n.else\nmul", $kind, " xmm\\r, xmm15\n.endif"))
    };
    ($needs:tt $precision:ident $width:ident $kind:literal $reg:literal) => {
        arithmetic!(@ $needs, $precision, $width, [0, 6, 6], "vmovups", $reg, "vzeroupper", concat!(
            ".if \\r < 6\nvadd", $kind, " ", $reg, "\\r, ", $reg, "\\r, ", $reg, "15\n",
            ".else\nvmul", $kind, " ", $reg, "\\r, ", $reg, "\\r, ", $reg, "15\n.endif"))
    };
    // Zen and Intel's newer cores have adders beside their FMA units, which FMAs alone leave idle.
    ($needs:tt $precision:ident $width:ident $kind:literal $reg:literal + $additions:literal) => {
        arithmetic!(@ $needs, $precision, $width, [12, $additions, 0], "vmovups", $reg, "vzeroupper", concat!(
            "vfmadd231", $kind, " ", $reg, "\\r, ", $reg, "15, ", $reg, "15\n",
            ".if ((\\r * ", $additions, ") % 12) < ", $additions, "\n",
            "vadd", $kind, " ", $reg, "14, ", $reg, "15, ", $reg, "15\n.endif"))
    };
    (@ $needs:tt, $precision:ident, $width:ident, [$fmas:literal, $additions:literal, $products:literal],
        $move:literal, $reg:literal, $last:literal, $instructions:expr) => {{
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only registers that a call may.
            unsafe {
                asm!(
                    concat!($move, " ", $reg, "15, [rsi]"),
                    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11", concat!($move, " ", $reg, r"\r, [rdi+256*\r]"), ".endr",
                    ".p2align 6", "2:", ".irp r,0,1,2,3,4,5,6,7,8,9,10,11", $instructions, ".endr",
                    "dec rcx", "jnz 2b",
                    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11", concat!($move, r" [rdi+256*\r], ", $reg, r"\r"), ".endr",
                    $last,
                    inout("rcx") rounds.get() => _,
                    in("rsi") ones.as_ptr(),
                    in("rdi") sums.as_mut_ptr(),
                    clobber_abi("C"),
                    options(nostack),
                );
            }
        }
        Arithmetic {
            precision: Precision::$precision,
            width: Width::$width,
            fmas: $fmas,
            additions: $additions,
            products: $products,
            is_detected: || has!($needs),
            code,
        }
    }};
}

/// Each width without FMA, and then FMAs with no, half as many and as many additions.
macro_rules! of_precisions {
    ($($precision:ident $scalar:literal $packed:literal),+) => { &[$(
        arithmetic!(sse $precision Scalar $scalar),
        arithmetic!("fma" $precision Scalar $scalar "xmm" + 0),
        arithmetic!("fma" $precision Scalar $scalar "xmm" + 6),
        arithmetic!("fma" $precision Scalar $scalar "xmm" + 12),
        arithmetic!(sse $precision Bits128 $packed),
        arithmetic!("fma" $precision Bits128 $packed "xmm" + 0),
        arithmetic!("fma" $precision Bits128 $packed "xmm" + 6),
        arithmetic!("fma" $precision Bits128 $packed "xmm" + 12),
        arithmetic!("avx" $precision Bits256 $packed "ymm"),
        arithmetic!("fma" $precision Bits256 $packed "ymm" + 0),
        arithmetic!("fma" $precision Bits256 $packed "ymm" + 6),
        arithmetic!("fma" $precision Bits256 $packed "ymm" + 12),
        arithmetic!("avx512f" $precision Bits512 $packed "zmm"),
        arithmetic!("avx512f" $precision Bits512 $packed "zmm" + 0),
        arithmetic!("avx512f" $precision Bits512 $packed "zmm" + 6),
        arithmetic!("avx512f" $precision Bits512 $packed "zmm" + 12),
    )+] };
}

pub static ARITHMETIC: &[Arithmetic] = of_precisions!(Double "sd" "pd", Single "ss" "ps");

/// A step takes eight vectors from each of the arrays at `rax` and `r8`. `\r` numbers them.
macro_rules! traffic {
    ($is_detected:expr, $move:literal, $stream:literal, $reg:literal, $size:literal, $last:literal) => {
        &[
            traffic!(@ Load, $is_detected, $size, $last, traffic!(load $move $reg $size "rax")),
            traffic!(@ LoadTwo, $is_detected, $size, $last,
                traffic!(load $move $reg $size "rax"), traffic!(load $move $reg $size "r8")),
            traffic!(@ Update, $is_detected, $size, $last,
                traffic!(load $move $reg $size "rax"), traffic!(store $move $reg $size "rax"),
                traffic!(load $move $reg $size "r8"), traffic!(store $move $reg $size "r8")),
            traffic!(@ Axpy, $is_detected, $size, $last, traffic!(load $move $reg $size "rax"),
                traffic!(load $move $reg $size "r8"), traffic!(store $move $reg $size "rax")),
            traffic!(@ Stream, $is_detected, $size, $last,
                traffic!(load $move $reg $size "r8"), traffic!(store $stream $reg $size "rax")),
        ]
    };
    (load $op:literal $reg:literal $size:literal $array:literal) => {
        concat!($op, " ", $reg, r"\r, [", $array, r"+\r*", $size, "]")
    };
    (store $op:literal $reg:literal $size:literal $array:literal) => {
        concat!($op, " [", $array, r"+\r*", $size, "], ", $reg, r"\r")
    };
    (@ $pattern:ident, $is_detected:expr, $size:literal, $last:literal, $($instruction:expr),+) => {{
        unsafe fn code(first: *mut Page, second: *mut Page, bytes: usize, passes: NonZeroU64) {
            // SAFETY: the caller has seen that the CPU has the instructions. A step divides a page,
            // so they stay within the arrays, and they change only registers that a call may.
            unsafe {
                asm!(
                    "add rdx, rdi",
                    "2:", "mov rax, rdi", "mov r8, rsi",
                    ".p2align 5", "3:", ".irp r,0,1,2,3,4,5,6,7", $($instruction,)+ ".endr",
                    concat!("add r8, 8*", $size), concat!("add rax, 8*", $size), "cmp rax, rdx", "jb 3b",
                    "dec rcx", "jnz 2b", "sfence", $last,
                    in("rdi") first,
                    in("rsi") second,
                    inout("rdx") bytes => _,
                    inout("rcx") passes.get() => _,
                    clobber_abi("C"),
                    options(nostack),
                );
            }
        }
        Traffic { pattern: Pattern::$pattern, is_detected: $is_detected, code }
    }};
}

/// Some cores fetch from memory faster with 256 bits than with 512, so both are tried.
pub static TRAFFIC: &[&[Traffic]] = &[
    traffic!(|| !has!("avx"), "movaps", "movntps", "xmm", 16, ""),
    traffic!(|| has!("avx"), "vmovaps", "vmovntps", "ymm", 32, "vzeroupper"),
    traffic!(|| has!("avx512f"), "vmovaps", "vmovntps", "zmm", 64, "vzeroupper"),
];
