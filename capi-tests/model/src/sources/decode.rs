//! What one x86 instruction is, as far as counters care. Safe in a signal handler once `decode`
//! has been called outside one.

use std::io::Write;

use iced_x86::{
    ConstantOffsets, Decoder, DecoderError, DecoderOptions, Instruction, OpKind, Register,
};

pub struct Decoded {
    pub instruction: Instruction,
    pub offsets: ConstantOffsets,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Branch,
    /// Indices of `Work::fp`.
    Arithmetic {
        precision: usize,
        width: usize,
        fused: bool,
    },
    X87,
    /// It names memory without touching it.
    Address,
    /// It only reads its first operand.
    Comparison,
    SystemCall,
    Other,
}

/// What Intel's `FP_ARITH_INST_RETIRED` counts once, and the beginnings of what it counts twice.
const PLAIN: [&str; 14] = [
    "add", "sub", "mul", "div", "sqrt", "min", "max", "addsub", "hadd", "hsub", "rcp", "rcp14",
    "rsqrt", "rsqrt14",
];
const FUSED: [&str; 5] = ["fmadd", "fmsub", "fnmadd", "fnmsub", "dp"];
const X87: [&str; 5] = ["fadd", "fsub", "fmul", "fdiv", "fsqrt"];

/// # Safety
/// An instruction begins at the address, in readable memory.
pub unsafe fn decode(address: u64) -> Decoded {
    let attempt = |length: u64| {
        // SAFETY: the bytes lie in the instruction's own page, or the instruction reaches past it.
        let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) };
        let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
        let instruction = decoder.decode();
        (
            Decoded { instruction, offsets: decoder.get_constant_offsets(&instruction) },
            decoder.last_error(),
        )
    };
    match attempt(15.min(4096 - address % 4096)) {
        (_, DecoderError::NoMoreBytes) => attempt(15).0,
        (decoded, _) => decoded,
    }
}

fn mnemonic<'a>(instruction: &Instruction, buffer: &'a mut [u8; 32]) -> &'a str {
    let _ = write!(&mut buffer[..], "{:?}", instruction.mnemonic());
    buffer.make_ascii_lowercase();
    str::from_utf8(buffer).unwrap_or("").trim_end_matches('\0')
}

/// Whether an instruction may touch any register but the general ones.
pub fn may_use_vectors(instruction: &Instruction) -> bool {
    let mut buffer = [0; 32];
    let name = mnemonic(instruction, &mut buffer);
    let unnamed = ["f", "v", "xsave", "xrstor", "xgetbv", "ldmxcsr", "stmxcsr", "emms", "wait"];
    unnamed.iter().any(|start| name.starts_with(start))
        || (0..instruction.op_count())
            .any(|operand| instruction.op_register(operand) > Register::R15)
}

pub fn kind(instruction: &Instruction) -> Kind {
    let mut buffer = [0; 32];
    let name = mnemonic(instruction, &mut buffer);
    match name {
        "call" | "ret" | "loop" | "loope" | "loopne" => Kind::Branch,
        "lea" | "nop" => Kind::Address,
        "cmp" | "test" | "push" => Kind::Comparison,
        "syscall" => Kind::SystemCall,
        _ if name.starts_with('j') => Kind::Branch,
        _ if X87.iter().any(|start| name.starts_with(start)) => Kind::X87,
        _ => arithmetic(name.trim_start_matches('v'), instruction.op0_register())
            .unwrap_or(Kind::Other),
    }
}

fn arithmetic(name: &str, destination: Register) -> Option<Kind> {
    let (operation, suffix) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let fused = FUSED.iter().any(|start| operation.starts_with(start));
    let precision = "hsd".find(&suffix[1..])?;
    let width = match &suffix[..1] {
        "s" => 0,
        "p" => {
            1 + usize::from(destination >= Register::YMM0)
                + usize::from(destination >= Register::ZMM0)
        }
        _ => return None,
    };
    (fused || PLAIN.contains(&operation)).then_some(Kind::Arithmetic { precision, width, fused })
}

/// The value of a 64-bit general register. Segments, vector indices and short registers give 0,
/// which at worst picks another cache line.
pub fn value_of(register: Register, registers: &[i64; 23]) -> u64 {
    use libc::*;
    const IN_ORDER: [c_int; 8] =
        [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
    match (register as usize).wrapping_sub(Register::RAX as usize) {
        number @ 0..8 => registers[IN_ORDER[number] as usize] as u64,
        number @ 8..16 => registers[number - 8] as u64,
        _ => 0,
    }
}

/// The address of the explicit memory operand, and whether that is the first operand.
pub fn memory_operand(instruction: &Instruction, registers: &[i64; 23]) -> Option<(u64, bool)> {
    let operand = (0..instruction.op_count())
        .find(|&operand| instruction.op_kind(operand) == OpKind::Memory)?;
    let address = instruction
        .virtual_address(operand, 0, |register, _, _| Some(value_of(register, registers)))?;
    Some((address, operand == 0))
}
