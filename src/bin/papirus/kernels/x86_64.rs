//! The kernels for x86_64.

use std::arch::{asm, is_x86_feature_detected as has};
use std::num::NonZeroU64;

use papirus::tables::{Precision, Width};

use super::{Arithmetic, Page, Pattern, Sums, Traffic, Vector};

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

/// `\r` is the number of each of twelve accumulators in turn, and register 15 holds ones. Additions
/// beside FMAs are spread evenly among them, and go to register 14.
macro_rules! arithmetic {
    ("sse2" $precision:ident $width:ident $kind:literal $reg:literal $mix:expr) => {
        arithmetic!(@ "sse2" $precision $width $kind $reg $mix, "", r" xmm\r, xmm15", "")
    };
    ($needs:tt $precision:ident $width:ident $kind:literal $reg:literal $mix:expr) => {
        arithmetic!(@ $needs $precision $width $kind $reg $mix, "v",
            concat!(" ", $reg, r"\r, ", $reg, r"\r, ", $reg, "15"), "vzeroupper")
    };
    (@ $needs:tt $precision:ident $width:ident $kind:literal $reg:literal $mix:expr,
        $prefix:literal, $operands:expr, $last:literal) => {{
        unsafe fn code(rounds: NonZeroU64, ones: &Vector, sums: &mut Sums) {
            // SAFETY: the caller has seen that the CPU has the instructions. They read `ones`,
            // write within `sums`, and change only registers that a call may.
            unsafe {
                asm!(
                    concat!($prefix, "movups ", $reg, "15, [rsi]"),
                    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11", concat!($prefix, "movups ", $reg, r"\r, [rdi+256*\r]"), ".endr",
                    ".p2align 6", "2:", ".irp r,0,1,2,3,4,5,6,7,8,9,10,11",
                    r".if \r < {fmas}",
                        concat!("vfmadd231", $kind, " ", $reg, r"\r, ", $reg, "15, ", $reg, "15"),
                        r".if ((\r * {additions}) % 12) < {additions}",
                            concat!("vadd", $kind, " ", $reg, "14, ", $reg, "15, ", $reg, "15"),
                        ".endif",
                    r".elseif \r < {additions}", concat!($prefix, "add", $kind, $operands),
                    r".elseif \r < {additions} + {products}", concat!($prefix, "mul", $kind, $operands),
                    ".endif", ".endr", "dec rcx", "jnz 2b",
                    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11", concat!($prefix, r"movups [rdi+256*\r], ", $reg, r"\r"), ".endr",
                    $last,
                    fmas = const $mix[0],
                    additions = const $mix[1],
                    products = const $mix[2],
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
            mix: $mix,
            needs: $needs,
            can_run: || has!($needs),
            code,
        }
    }};
}

/// At each width, a mix without FMA and then those with it. The four extensions are what these need.
macro_rules! widths {
    ($precision:ident $scalar:literal $packed:literal, $sse:tt $avx:tt $fma:tt $avx512:tt,
        $plain:expr, $($fused:expr),+) => { &[
        arithmetic!($sse $precision Scalar $scalar "xmm" $plain),
        $(arithmetic!($fma $precision Scalar $scalar "xmm" $fused),)+
        arithmetic!($sse $precision Bits128 $packed "xmm" $plain),
        $(arithmetic!($fma $precision Bits128 $packed "xmm" $fused),)+
        arithmetic!($avx $precision Bits256 $packed "ymm" $plain),
        $(arithmetic!($fma $precision Bits256 $packed "ymm" $fused),)+
        arithmetic!($avx512 $precision Bits512 $packed "zmm" $plain),
        $(arithmetic!($avx512 $precision Bits512 $packed "zmm" $fused),)+
    ] };
}

pub static PURE: &[&[Arithmetic]] = &[
    widths!(Double "sd" "pd", "sse2" "avx" "fma" "avx512f", [0, 8, 0], [8, 0, 0]),
    widths!(Single "ss" "ps", "sse2" "avx" "fma" "avx512f", [0, 8, 0], [8, 0, 0]),
    widths!(Half "sh" "ph", "avx512fp16" "avx512fp16" "avx512fp16" "avx512fp16", [0, 8, 0], [8, 0, 0]),
];

/// Zen and Intel's newer cores have adders beside their FMA units, which FMAs alone leave idle.
pub static PEAK: &[&[Arithmetic]] = &[
    widths!(Double "sd" "pd", "sse2" "avx" "fma" "avx512f", [0, 6, 6], [12, 0, 0], [12, 6, 0], [12, 12, 0]),
    widths!(Single "ss" "ps", "sse2" "avx" "fma" "avx512f", [0, 6, 6], [12, 0, 0], [12, 6, 0], [12, 12, 0]),
];

/// A step takes eight vectors from each of the arrays at `rax` and `r8`. `\r` numbers them.
macro_rules! traffic {
    ($can_run:expr, $move:literal, $stream:literal, $reg:literal, $size:literal, $last:literal) => {
        &[
            traffic!(@ Load, $can_run, $size, $last, traffic!(load $move $reg $size "rax")),
            traffic!(@ LoadTwo, $can_run, $size, $last,
                traffic!(load $move $reg $size "rax"), traffic!(load $move $reg $size "r8")),
            traffic!(@ Update, $can_run, $size, $last,
                traffic!(load $move $reg $size "rax"), traffic!(store $move $reg $size "rax"),
                traffic!(load $move $reg $size "r8"), traffic!(store $move $reg $size "r8")),
            traffic!(@ Axpy, $can_run, $size, $last, traffic!(load $move $reg $size "rax"),
                traffic!(load $move $reg $size "r8"), traffic!(store $move $reg $size "rax")),
            traffic!(@ Stream, $can_run, $size, $last,
                traffic!(load $move $reg $size "r8"), traffic!(store $stream $reg $size "rax")),
        ]
    };
    (load $op:literal $reg:literal $size:literal $array:literal) => {
        concat!($op, " ", $reg, r"\r, [", $array, r"+\r*", $size, "]")
    };
    (store $op:literal $reg:literal $size:literal $array:literal) => {
        concat!($op, " [", $array, r"+\r*", $size, "], ", $reg, r"\r")
    };
    (@ $pattern:ident, $can_run:expr, $size:literal, $last:literal, $($instruction:expr),+) => {{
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
        Traffic { pattern: Pattern::$pattern, can_run: $can_run, code }
    }};
}

/// Some cores fetch from memory faster with 256 bits than with 512, so both are tried.
pub static TRAFFIC: &[&[Traffic]] = &[
    traffic!(|| !has!("avx"), "movaps", "movntps", "xmm", 16, ""),
    traffic!(|| has!("avx"), "vmovaps", "vmovntps", "ymm", 32, "vzeroupper"),
    traffic!(|| has!("avx512f"), "vmovaps", "vmovntps", "zmm", 64, "vzeroupper"),
];
