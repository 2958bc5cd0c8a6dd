//! The `isobit` command.

fn main() -> std::process::ExitCode {
    isobit_cli::run(std::env::args_os()).into()
}
