//! `papirus generate`: the man pages and shell completions, for `make install`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;
use itertools::Itertools;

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
        clap_mangen::generate_to(for_manual(command.clone()), pages)?;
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

/// A man page fills its lines, so the words beside each example go on a line of their own.
fn for_manual(command: clap::Command) -> clap::Command {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let spread = |line: &str| match line.strip_prefix("  ").and_then(|rest| rest.split_once("  ")) {
        Some((example, purpose)) => format!("  {example}\n      {}", purpose.trim()),
        None => line.to_owned(),
    };
    let help = help.lines().map(spread).join("\n");
    command.after_help(help).mut_subcommands(for_manual)
}
