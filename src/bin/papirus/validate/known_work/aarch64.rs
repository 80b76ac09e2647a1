//! The kernels for aarch64.

use std::arch::{asm, is_aarch64_feature_detected};
use std::num::NonZeroU64;

use super::{Arithmetic, Sums, Vector};
use papirus::tables::{Precision, Width};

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

/// `\r` is the number of each accumulator in turn, and register 16 holds ones.
macro_rules! arithmetic {
    ("sve", $precision:ident, $fused:literal, $instruction:literal) => {
        arithmetic!(@ "sve", $precision, Scalable, $fused, $instruction,
            "ldr z16, [x1]\nptrue p0.b", r"z\r, [x2, #\r, mul vl]")
    };
    ($needs:tt, $precision:ident, $width:ident, $fused:literal, $instruction:literal) => {
        arithmetic!(@ $needs, $precision, $width, $fused, $instruction,
            "ldr q16, [x1]", r"q\r, [x2, #256*\r]")
    };
    (@ $needs:tt, $precision:ident, $width:ident, $fused:literal, $instruction:literal,
        $first:literal, $sum:literal) => {{
        #[target_feature(enable = $needs)]
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only the registers listed.
            unsafe {
                asm!(
                    $first,
                    ".irp r,0,1,2,3,4,5,6,7", concat!("ldr ", $sum), ".endr",
                    "2:", ".irp r,0,1,2,3,4,5,6,7", $instruction, ".endr",
                    "subs x0, x0, #1", "b.ne 2b",
                    ".irp r,0,1,2,3,4,5,6,7", concat!("str ", $sum), ".endr",
                    inout("x0") rounds.get() => _,
                    in("x1") ones.as_ptr(),
                    in("x2") sums.as_mut_ptr(),
                    out("v0") _, out("v1") _, out("v2") _, out("v3") _, out("v4") _, out("v5") _,
                    out("v6") _, out("v7") _, out("v16") _, out("p0") _,
                    options(nostack),
                );
            }
        }
        Arithmetic {
            precision: Precision::$precision,
            width: Width::$width,
            fused: $fused,
            needs: $needs,
            is_detected: || is_aarch64_feature_detected!($needs),
            code,
        }
    }};
}

/// Every precision at every width, without and with FMA.
pub static ARITHMETIC: &[Arithmetic] = &[
    arithmetic!("neon", Double, Scalar, false, r"fadd d\r, d\r, d16"),
    arithmetic!("neon", Double, Scalar, true, r"fmadd d\r, d16, d16, d\r"),
    arithmetic!("neon", Double, Bits128, false, r"fadd v\r\().2d, v\r\().2d, v16.2d"),
    arithmetic!("neon", Double, Bits128, true, r"fmla v\r\().2d, v16.2d, v16.2d"),
    arithmetic!("sve", Double, false, r"fadd z\r\().d, z\r\().d, z16.d"),
    arithmetic!("sve", Double, true, r"fmla z\r\().d, p0/m, z16.d, z16.d"),
    arithmetic!("neon", Single, Scalar, false, r"fadd s\r, s\r, s16"),
    arithmetic!("neon", Single, Scalar, true, r"fmadd s\r, s16, s16, s\r"),
    arithmetic!("neon", Single, Bits128, false, r"fadd v\r\().4s, v\r\().4s, v16.4s"),
    arithmetic!("neon", Single, Bits128, true, r"fmla v\r\().4s, v16.4s, v16.4s"),
    arithmetic!("sve", Single, false, r"fadd z\r\().s, z\r\().s, z16.s"),
    arithmetic!("sve", Single, true, r"fmla z\r\().s, p0/m, z16.s, z16.s"),
    arithmetic!("fp16", Half, Scalar, false, r"fadd h\r, h\r, h16"),
    arithmetic!("fp16", Half, Scalar, true, r"fmadd h\r, h16, h16, h\r"),
    arithmetic!("fp16", Half, Bits128, false, r"fadd v\r\().8h, v\r\().8h, v16.8h"),
    arithmetic!("fp16", Half, Bits128, true, r"fmla v\r\().8h, v16.8h, v16.8h"),
    arithmetic!("sve", Half, false, r"fadd z\r\().h, z\r\().h, z16.h"),
    arithmetic!("sve", Half, true, r"fmla z\r\().h, p0/m, z16.h, z16.h"),
];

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
