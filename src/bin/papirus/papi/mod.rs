//! PAPI's `papi_*` tools. Their flags, labels and columns are PAPI's, since scripts parse them.

mod command_line;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Where a tool prints.
type Out = dyn Write;

#[derive(Parser)]
#[command(multicall = true, rename_all = "snake_case")]
enum Tool {
    PapiCommandLine(command_line::Args),
}

impl Tool {
    fn run(self, out: &mut Out) -> Result<()> {
        match self {
            Self::PapiCommandLine(args) => command_line::run(&args, out),
        }
    }
}

/// Runs the tool that the program's own name or its first argument names, if either does.
pub fn dispatch() -> Option<ExitCode> {
    let args: Vec<OsString> = std::env::args_os().collect();
    let (place, name) = args.iter().take(2).enumerate().find_map(|(place, arg)| {
        let name = Path::new(arg).file_name()?.to_str()?;
        name.starts_with("papi_").then_some((place, name))
    })?;
    let tool = Tool::parse_from(&args[place..]);
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = tool.run(&mut out);
    let flushed = out.flush();
    Some(match outcome.and_then(|()| Ok(flushed?)) {
        Err(error) if !is_closed_pipe(&error) => {
            // There is nowhere left to report a failure of stderr.
            let _ = writeln!(io::stderr(), "{name}: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
