//! `isobit completions`.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &CompletionsArgs) -> anyhow::Result<()> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Cli::command(), "isobit", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
