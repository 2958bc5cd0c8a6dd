//! The `isobit` command. In: a command line. Out: files, text on the standard streams and an exit
//! code.
//!
//! Each subcommand is one module, with its arguments and a `run`. None of them computes.

mod completions;
mod compute;
mod conform;
mod devices;
mod eval;
mod inputs;
mod layout;
mod links;
pub mod memory;
mod model;
mod outcome;
mod reading;
mod recalc;
mod scenarios;
mod solve;
mod sweep;
mod sweep_run;
mod tornado;
mod trace;
mod tune;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

/// Runs a formula as one fused kernel, with the same bits on every CPU and GPU.
#[derive(Parser)]
#[command(name = "isobit", bin_name = "isobit", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a formula on arrays, or on the columns of a table
    Eval(eval::EvalArgs),
    /// Show what `eval` would do: its passes, device, stages and kernel source
    Explain(eval::ExplainArgs),
    /// Run an ONNX model on arrays, or describe it
    Run(model::RunArgs),
    /// Recalculate a workbook: .xlsx, .xlsm or .ods
    Recalc(recalc::RecalcArgs),
    /// Run each row of a table through a workbook's model
    Sweep(sweep::SweepArgs),
    /// Find the value of one cell at which another has a wanted value
    Solve(solve::SolveArgs),
    /// Show a cell's formula and value, and what it reads or what reads it
    Trace(trace::TraceArgs),
    /// Measure math functions against an independent reference
    Conform(conform::ConformArgs),
    /// List the devices that can be used
    Devices,
    /// Evaluate an expression of the layout algebra
    Layout(layout::LayoutArgs),
    /// Find the fastest tile sizes for matrix products on a device, and save them
    Tune(tune::TuneArgs),
    /// Print a script that teaches a shell to complete this command
    Completions(completions::CompletionsArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Eval(arguments) => eval::run(&arguments),
            Self::Explain(arguments) => eval::explain(&arguments),
            Self::Run(arguments) => model::run(&arguments),
            Self::Recalc(arguments) => recalc::run(&arguments),
            Self::Sweep(arguments) => sweep::run(&arguments),
            Self::Solve(arguments) => solve::run(&arguments),
            Self::Trace(arguments) => trace::run(&arguments),
            Self::Conform(arguments) => conform::run(&arguments),
            Self::Tune(arguments) => tune::run(&arguments),
            Self::Completions(arguments) => completions::run(&arguments),
            Self::Devices => devices::run(),
            Self::Layout(arguments) => layout::run(&arguments),
        }
    }
}

/// Runs a command line, whose first word is the program's name, and returns the exit code: 0 on
/// success, 1 when the work or a check fails, and 2 for wrong usage.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    // On Linux an unfinished file has no name, so Ctrl-C leaves nothing behind by itself. A program
    // that runs several commands already has the handler.
    #[cfg(not(target_os = "linux"))]
    let _ = ctrlc::set_handler(|| isobit_output::abandon_and_exit(130));
    let parsed = Cli::try_parse_from(args).map_err(anyhow::Error::from);
    outcome::report(parsed.and_then(|cli| memory::as_command(|| cli.command.run())))
}
