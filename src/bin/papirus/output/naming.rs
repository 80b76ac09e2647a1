//! The names of output files, which the ranks of a job must not share.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use papirus::launch::Launch;

use super::file::names_descriptor;

/// Whom a result describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Rank,
    Host,
    Job,
}

const RANK_MARK: &str = "rank";

/// `pattern` with `%r`, `%h`, `%p` and `%%` filled in. Under a launcher, a name that another owner
/// would also get has the rank put in: `r.json` becomes `r.rank3.json`.
pub fn expand(pattern: &Path, owner: Owner) -> PathBuf {
    let launch = Launch::current();
    let (rank, host) = (launch.rank.unwrap_or(0), launch.host.unwrap_or_default());
    let (mut rest, mut name, mut used) =
        (pattern.as_os_str().as_encoded_bytes(), Vec::new(), Vec::new());
    while let [first, after @ ..] = rest {
        let filling = match rest {
            [b'%', b'r', ..] => rank.to_string(),
            [b'%', b'h', ..] => host.clone(),
            [b'%', b'p', ..] => std::process::id().to_string(),
            [b'%', b'%', ..] => "%".into(),
            _ => {
                name.push(*first);
                rest = after;
                continue;
            }
        };
        name.extend(filling.bytes());
        used.push(after[0]);
        rest = &after[1..];
    }
    let path = PathBuf::from(OsString::from_vec(name));
    // Nodes that boot alike give their processes the same ids.
    let is_own = used.contains(&b'r')
        || used.contains(&b'h') && (owner == Owner::Host || used.contains(&b'p'));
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
        let (mut rest, name) =
            (pattern.as_os_str().as_encoded_bytes(), name.as_os_str().as_encoded_bytes());
        // For each start of the name, whether the pattern so far can give it.
        let mut gives = Vec::from_iter((0..=name.len()).map(|length| length == 0));
        while let [first, after @ ..] = rest {
            let mark = after.first().filter(|mark| *first == b'%' && b"rhp%".contains(mark));
            let earlier = std::mem::replace(&mut gives, vec![false; name.len() + 1]);
            for (at, byte) in name.iter().enumerate() {
                gives[at + 1] = match mark {
                    Some(b'h') => earlier[at] || gives[at],
                    Some(b'r' | b'p') => (earlier[at] || gives[at]) && byte.is_ascii_digit(),
                    _ => earlier[at] && byte == first,
                };
            }
            rest = &after[usize::from(mark.is_some())..];
        }
        gives[name.len()]
    };
    fits(name) || without_rank(name).is_some_and(|given| fits(&given))
}
