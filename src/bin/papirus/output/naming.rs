//! The names of output files, which the ranks of a job must not share.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use papirus::launch::Launch;

use super::file::names_descriptor;

/// Whom a result describes. Each must have its own file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// One program that we run. It keeps standard output, so the result goes to standard error.
    Rank,
    Host,
    Job,
}

const RANK_MARK: &str = "rank";

/// Each byte of `pattern`, and whether it is a letter that stands for something, as in `%r`.
fn pieces(pattern: &Path) -> impl Iterator<Item = (u8, bool)> {
    let mut bytes = pattern.as_os_str().as_encoded_bytes().iter().copied().peekable();
    std::iter::from_fn(move || {
        let byte = bytes.next()?;
        let mark = bytes.next_if(|mark| byte == b'%' && b"rhp%".contains(mark));
        Some(mark.map_or((byte, false), |mark| (mark, mark != b'%')))
    })
}

/// `pattern` with `%r`, `%h`, `%p` and `%%` filled in. Under a launcher, a name that another owner
/// would also get has the rank put in: `r.json` becomes `r.rank3.json`.
pub fn expand(pattern: &Path, owner: Owner) -> PathBuf {
    let launch = Launch::current();
    let (rank, host) = (launch.rank.unwrap_or(0), launch.host.unwrap_or_default());
    let filled = pieces(pattern).flat_map(|piece| match piece {
        (byte, false) => vec![byte],
        (b'r', _) => rank.to_string().into(),
        (b'h', _) => host.clone().into(),
        _ => std::process::id().to_string().into(),
    });
    let path = PathBuf::from(OsString::from_vec(filled.collect()));
    let has = |mark| pieces(pattern).any(|piece| piece == (mark, true));
    // Nodes that boot alike give their processes the same ids.
    let is_own = has(b'r') || has(b'h') && (owner == Owner::Host || has(b'p'));
    let is_stream = names_descriptor(&path) || path.metadata().is_ok_and(|found| !found.is_file());
    if owner == Owner::Job || is_own || is_stream || !Launch::is_among_ranks() {
        return path;
    }
    let mut ending = OsString::from(format!("{RANK_MARK}{rank}"));
    path.extension().into_iter().for_each(|extension| ending.extend([".".as_ref(), extension]));
    path.with_extension(ending)
}

/// The name that the user gave, if [`expand`] has put a rank into this one.
pub fn without_rank(path: &Path) -> Option<PathBuf> {
    let stem = Path::new(path.file_stem()?);
    stem.extension()?.to_str()?.strip_prefix(RANK_MARK)?.parse::<u32>().ok()?;
    Some(path.with_file_name(stem).with_extension(path.extension()?))
}

/// Whether [`expand`] can make `name` of `pattern` for some rank, host and process, or has put a rank
/// into such a name.
pub fn could_expand_to(pattern: &Path, name: &Path) -> bool {
    let fits = |name: &Path| {
        let name = name.as_os_str().as_encoded_bytes();
        // For each start of the name, whether the pattern so far can give it.
        let mut gives = Vec::from_iter((0..=name.len()).map(|length| length == 0));
        for piece in pieces(pattern) {
            let earlier = std::mem::replace(&mut gives, vec![false; name.len() + 1]);
            for (at, byte) in name.iter().enumerate() {
                gives[at + 1] = match piece {
                    (own, false) => earlier[at] && *byte == own,
                    (mark, true) => {
                        (earlier[at] || gives[at]) && (mark == b'h' || byte.is_ascii_digit())
                    }
                };
            }
        }
        gives[name.len()]
    };
    fits(name) || without_rank(name).is_some_and(|given| fits(&given))
}
