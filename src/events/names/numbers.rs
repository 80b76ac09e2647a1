//! Numbers and raw codes, as names and the kernel's files spell them.

/// A decimal number, or a hexadecimal one after `0x`.
pub fn number(text: &str) -> Option<u64> {
    match text.trim().split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.trim().parse().ok(),
    }
}

/// The code in perf's `r01c7` or `r0x1c7`. One with no digit would more likely be a word.
pub fn raw_code(word: &str) -> Option<u64> {
    let digits = word.strip_prefix(['r', 'R']).filter(|rest| !rest.starts_with('+'))?;
    let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
    u64::from_str_radix(digits, 16).ok().filter(|_| word.contains(|c: char| c.is_ascii_digit()))
}
