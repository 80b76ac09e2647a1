//! From the paths that the user names to files.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::output::{could_expand_to, without_rank};
use crate::region_files::{self, DEFAULT_DIRECTORY};

/// The files that `paths` stand for. With `earlier_runs`, a directory also stands for the runs that
/// were set aside in it.
pub fn files(paths: &[PathBuf], earlier_runs: bool) -> Result<Vec<PathBuf>> {
    let (mut all, mut listings) = (Vec::new(), HashMap::new());
    let paths: Vec<_> = paths.iter().flat_map(|path| filled_in(path)).collect();
    for path in &paths {
        if path.is_dir() {
            all.extend(in_directory(path, earlier_runs)?);
            continue;
        }
        let directory = path.parent().unwrap_or(path);
        let of_ranks = listings.entry(directory).or_insert_with(|| rank_files(directory));
        let of_ranks =
            of_ranks.remove(path.file_name().map_or(Path::new(""), Path::new)).unwrap_or_default();
        if of_ranks.is_empty() || path.exists() {
            all.push(path.clone());
        }
        all.extend(of_ranks.into_iter().map(|name| path.with_file_name(name)));
    }
    Ok(all)
}

/// What `-o` has made of a name with `%r`, `%h` or `%p`, or else the name itself.
fn filled_in(path: &Path) -> Vec<PathBuf> {
    let has_mark = |part: &Path| part.as_os_str().as_encoded_bytes().contains(&b'%');
    if !has_mark(path) || path.exists() {
        return vec![path.into()];
    }
    let mut found = vec![PathBuf::new()];
    for part in path.iter().map(Path::new) {
        let below = |folder: &PathBuf| {
            let mut names = if has_mark(part) { names_in(folder) } else { vec![part.into()] };
            names.retain(|name| could_expand_to(part, name));
            Vec::from_iter(names.iter().map(|name| folder.join(name)))
        };
        found = found.iter().flat_map(below).collect();
    }
    if found.is_empty() { vec![path.into()] } else { found }
}

fn names_in(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(directory)).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into()).sorted().collect()
}

/// The names of the files that ranks have written, by the name that they were given.
fn rank_files(directory: &Path) -> HashMap<PathBuf, Vec<PathBuf>> {
    let given = |name: PathBuf| Some((without_rank(&name)?, name));
    names_in(directory).into_iter().filter_map(given).into_group_map()
}

fn in_directory(path: &Path, earlier_runs: bool) -> Result<Vec<PathBuf>> {
    let mut folders = if earlier_runs { names_in(path) } else { vec![DEFAULT_DIRECTORY.into()] };
    folders.retain(|name| {
        name.to_string_lossy().starts_with(DEFAULT_DIRECTORY) && path.join(name).is_dir()
    });
    let folders = folders.iter().map(|name| path.join(name)).chain([path.into()]);
    let files =
        folders.map(|folder| region_files::files_in(&folder)).collect::<Result<Vec<_>>>()?.concat();
    ensure!(
        !files.is_empty(),
        "{} holds no report or .json file; name a saved result, or the {DEFAULT_DIRECTORY} directory of a run",
        path.display()
    );
    Ok(files)
}
