//! PAPI's `papi_*` tools. Their flags, labels and columns are PAPI's, since scripts parse them.

mod about;
mod avail;
mod calls;
mod clockres;
mod command_line;
mod companions;
mod component_avail;
mod cost;
mod decode;
mod event_chooser;
mod hardware;
mod header;
mod hl_output_writer;
mod multiplex_cost;
mod native_avail;
mod out;
mod preset;
#[allow(unsafe_code)]
mod publishers;
mod samples;
mod xml_event_info;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use self::out::Out;

#[derive(Parser)]
#[command(multicall = true, version, propagate_version = true, disable_help_subcommand = true)]
#[command(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "they are the tools' names")]
enum Tool {
    PapiAvail(avail::Args),
    /// Measure the cost and the resolution of the timers
    PapiClockres,
    PapiCommandLine(command_line::Args),
    #[command(alias = "papi_hl_output_writer.py")]
    PapiHlOutputWriter(hl_output_writer::Args),
    PapiComponentAvail(component_avail::Args),
    PapiCost(cost::Args),
    PapiDecode(decode::Args),
    /// List the return codes and what they mean
    PapiErrorCodes,
    PapiEventChooser(event_chooser::Args),
    /// Describe the CPUs, their caches and their memory nodes
    PapiHardwareAvail,
    /// Describe the TLBs and the caches
    PapiMemInfo,
    PapiMultiplexCost(multiplex_cost::Args),
    PapiNativeAvail(native_avail::Args),
    /// Print the release of PAPI whose interface Papirus presents
    PapiVersion,
    PapiXmlEventInfo(xml_event_info::Args),
}

impl Tool {
    fn run(self, out: &mut Out) -> Result<()> {
        match self {
            Self::PapiAvail(args) => avail::run(&args, out),
            Self::PapiClockres => clockres::run(out),
            Self::PapiCommandLine(args) => command_line::run(&args, out),
            Self::PapiHlOutputWriter(args) => hl_output_writer::run(&args, out),
            Self::PapiComponentAvail(args) => component_avail::run(&args, out),
            Self::PapiCost(args) => cost::run(&args, out),
            Self::PapiDecode(args) => decode::run(&args, out),
            Self::PapiErrorCodes => about::error_codes(out),
            Self::PapiEventChooser(args) => event_chooser::run(&args, out),
            Self::PapiHardwareAvail => hardware::hardware_avail(out),
            Self::PapiMemInfo => hardware::mem_info(out),
            Self::PapiMultiplexCost(args) => multiplex_cost::run(&args, out),
            Self::PapiNativeAvail(args) => native_avail::run(&args, out),
            Self::PapiVersion => about::version(out),
            Self::PapiXmlEventInfo(args) => xml_event_info::run(&args, out),
        }
    }
}

/// Runs the tool that the program's own name or its first argument names, if either does.
pub fn dispatch() -> Option<Result<ExitCode>> {
    // PAPI's one long option with a single dash would be taken for three short ones.
    let respell = |arg: OsString| if arg == "-sde" { "--sde".into() } else { arg };
    let args: Vec<OsString> = std::env::args_os().map(respell).collect();
    let is_tool = |arg: &OsString| {
        Path::new(arg).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"papi_"))
    };
    let tool = Tool::parse_from(&args[args.iter().take(2).position(is_tool)?..]);
    let mut out = Out::default();
    let outcome = tool.run(&mut out);
    let flushed = out.flush().map_err(Into::into);
    Some(outcome.and(flushed).map(|()| ExitCode::SUCCESS))
}
