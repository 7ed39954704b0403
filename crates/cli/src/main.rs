//! `deskgate`: the CLI, the headless server and the stdio adapter.

mod adapter;
mod args;
mod call;
mod code;
mod commands;
mod connect;
mod handoff;
mod jobs;
mod prompt;
mod screenshots;
mod serve;
mod setup;
mod show;

use std::process::ExitCode;

use clap::Parser;
use deskgate_api::IoContext;
use deskgate_platform::DataDir;

fn main() -> ExitCode {
    deskgate_platform::host_terminal_if_asked();
    if let Some(code) = deskgate_server::extract_if_asked() {
        return code;
    }
    let args::Cli { json, command } = args::Cli::parse();
    let data = DataDir::locate().about("The data folder");
    data.and_then(|data| commands::run(&data, command, show::Output { json })).unwrap_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
    )
}
