//! The kernels for x86_64.

use std::arch::{asm, is_x86_feature_detected};
use std::num::NonZeroU64;

use super::{Arithmetic, Sums, Vector};
use papirus::tables::{Precision, Width};

/// Rounds of integer instructions.
pub fn instructions(rounds: NonZeroU64) {
    // SAFETY: only the named registers and the flags change.
    unsafe {
        asm!(
            "2:", ".rept 8", "add {sum}, {rounds}", ".endr", "dec {rounds}", "jnz 2b",
            rounds = inout(reg) rounds.get() => _,
            sum = inout(reg) 0u64 => _,
            options(nomem, nostack),
        );
    }
}

/// Rounds of conditional branches.
pub fn branches(rounds: NonZeroU64) {
    // SAFETY: as above. The count is not zero inside the loop, so no `ud2` is reached.
    unsafe {
        asm!(
            "2:",
            ".rept 2", "test {rounds}, {rounds}", "jz 3f", "jnz 4f", "3: ud2", "4:", ".endr",
            "dec {rounds}", "jnz 2b",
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
            "2:", "movsd {term}, [{across}]", "mulsd {term}, [{down}]", "addsd {sum}, {term}",
            "add {across}, 8", "add {down}, {step}", "dec {length}", "jnz 2b",
            across = inout(reg) across => _,
            down = inout(reg) down => _,
            step = in(reg) step,
            length = inout(reg) length => _,
            term = out(xmm_reg) _,
            sum = inout(xmm_reg) 0f64 => sum,
            options(readonly, nostack),
        );
    }
    sum
}

/// `\r` is the number of each accumulator in turn, and register 8 holds ones.
macro_rules! arithmetic {
    ($needs:tt, $precision:ident, $width:ident, sse $op:literal) => {
        arithmetic!(@ $needs, $precision, $width, false, "movups", "xmm", "",
            concat!($op, r" xmm\r, xmm8"))
    };
    ($needs:tt, $precision:ident, $width:ident, add $op:literal $reg:literal) => {
        arithmetic!(@ $needs, $precision, $width, false, "vmovups", $reg, "vzeroupper",
            concat!($op, " ", $reg, r"\r, ", $reg, r"\r, ", $reg, "8"))
    };
    ($needs:tt, $precision:ident, $width:ident, fma $op:literal $reg:literal) => {
        arithmetic!(@ $needs, $precision, $width, true, "vmovups", $reg, "vzeroupper",
            concat!($op, " ", $reg, r"\r, ", $reg, "8, ", $reg, "8"))
    };
    (@ $needs:tt, $precision:ident, $width:ident, $fused:literal, $move:literal, $reg:literal,
        $last:literal, $instruction:expr) => {{
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only registers that a call may.
            unsafe {
                asm!(
                    concat!($move, " ", $reg, "8, [rsi]"),
                    ".irp r,0,1,2,3,4,5,6,7", concat!($move, " ", $reg, r"\r, [rdi+256*\r]"), ".endr",
                    "2:", ".irp r,0,1,2,3,4,5,6,7", $instruction, ".endr", "dec rcx", "jnz 2b",
                    ".irp r,0,1,2,3,4,5,6,7", concat!($move, r" [rdi+256*\r], ", $reg, r"\r"), ".endr",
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
            fused: $fused,
            needs: $needs,
            is_detected: || is_x86_feature_detected!($needs),
            code,
        }
    }};
}

/// Every precision at every width, without and with FMA.
pub static ARITHMETIC: &[Arithmetic] = &[
    arithmetic!("sse2", Double, Scalar, sse "addsd"),
    arithmetic!("fma", Double, Scalar, fma "vfmadd231sd" "xmm"),
    arithmetic!("sse2", Double, Bits128, sse "addpd"),
    arithmetic!("fma", Double, Bits128, fma "vfmadd231pd" "xmm"),
    arithmetic!("avx", Double, Bits256, add "vaddpd" "ymm"),
    arithmetic!("fma", Double, Bits256, fma "vfmadd231pd" "ymm"),
    arithmetic!("avx512f", Double, Bits512, add "vaddpd" "zmm"),
    arithmetic!("avx512f", Double, Bits512, fma "vfmadd231pd" "zmm"),
    arithmetic!("sse2", Single, Scalar, sse "addss"),
    arithmetic!("fma", Single, Scalar, fma "vfmadd231ss" "xmm"),
    arithmetic!("sse2", Single, Bits128, sse "addps"),
    arithmetic!("fma", Single, Bits128, fma "vfmadd231ps" "xmm"),
    arithmetic!("avx", Single, Bits256, add "vaddps" "ymm"),
    arithmetic!("fma", Single, Bits256, fma "vfmadd231ps" "ymm"),
    arithmetic!("avx512f", Single, Bits512, add "vaddps" "zmm"),
    arithmetic!("avx512f", Single, Bits512, fma "vfmadd231ps" "zmm"),
    arithmetic!("avx512fp16", Half, Scalar, add "vaddsh" "xmm"),
    arithmetic!("avx512fp16", Half, Scalar, fma "vfmadd231sh" "xmm"),
    arithmetic!("avx512fp16", Half, Bits128, add "vaddph" "xmm"),
    arithmetic!("avx512fp16", Half, Bits128, fma "vfmadd231ph" "xmm"),
    arithmetic!("avx512fp16", Half, Bits256, add "vaddph" "ymm"),
    arithmetic!("avx512fp16", Half, Bits256, fma "vfmadd231ph" "ymm"),
    arithmetic!("avx512fp16", Half, Bits512, add "vaddph" "zmm"),
    arithmetic!("avx512fp16", Half, Bits512, fma "vfmadd231ph" "zmm"),
];

/// Takes the line of `byte` out of every cache, and writes it to memory if it was changed.
pub fn flush(byte: &u8) {
    // SAFETY: the address is valid, and no data changes.
    unsafe { asm!("clflush [{}]", in(reg) byte, options(nostack, preserves_flags)) }
}

/// Waits for the flushes so far.
pub fn finish_flushes() {
    // SAFETY: it only waits.
    unsafe { asm!("mfence", options(nostack, preserves_flags)) }
}
