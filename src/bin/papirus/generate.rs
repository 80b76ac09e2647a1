//! `papirus generate`: the man pages and shell completions, for `make install`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;

/// Write man pages and shell completions
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// The `share` directory of an install
    dir: PathBuf,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<ExitCode> {
    let completions = [
        (Shell::Bash, "bash-completion/completions", "papirus"),
        (Shell::Zsh, "zsh/site-functions", "_papirus"),
        (Shell::Fish, "fish/vendor_completions.d", "papirus.fish"),
    ];
    let mut write = || {
        let pages = args.dir.join("man/man1");
        fs::create_dir_all(&pages)?;
        clap_mangen::generate_to(command.clone(), pages)?;
        completions.into_iter().try_for_each(|(shell, folder, name)| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "papirus", &mut script);
            fs::create_dir_all(args.dir.join(folder))?;
            fs::write(args.dir.join(folder).join(name), script)
        })
    };
    write().with_context(|| format!("cannot write in {}", args.dir.display()))?;
    Ok(ExitCode::SUCCESS)
}
