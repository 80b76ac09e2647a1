//! The length of the calling thread's scalable vectors.

use std::ffi::c_int;

const PR_SVE_GET_VL: c_int = 51;
const PR_SVE_VL_LEN_MASK: u32 = 0xffff;

/// The length of an SVE vector in bits; 0 where programs cannot use SVE.
pub fn sve_bits() -> u32 {
    // SAFETY: this option takes no pointers.
    let answer = unsafe { libc::prctl(PR_SVE_GET_VL, 0, 0, 0, 0) };
    u32::try_from(answer).map_or(0, |answer| (answer & PR_SVE_VL_LEN_MASK) * 8)
}
