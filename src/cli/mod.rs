//! The commands.

mod backup;
mod client;
mod demo;
mod export;
mod input;
mod quota;
mod run;
mod runs_and_files;
mod serve;
mod simulator;
mod stdio;
mod table;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::sandbox::zygote;

/// Lets an AI client run a Ruckus SmartZone controller, through MCP.
#[derive(Parser)]
#[command(name = "sz-mcp", version, after_help = "To try it with a simulated controller: sz-mcp demo")]
enum Command {
    /// Run the gateway
    Serve(serve::Serve),
    /// Run the gateway with one account, connected to a simulated controller or to your own
    Demo(demo::Arguments),
    /// Run the simulated controller alone
    Simulator(simulator::Arguments),
    /// Run a program on a gateway
    Run(run::Arguments),
    /// Take back the changes of a run
    Undo(run::Undo),
    /// Carry MCP between standard input and output and a gateway, for desktop clients
    Stdio(stdio::Arguments),
    /// Show your daily and monthly quota of runs that change something
    Quota(quota::Arguments),
    /// List your background runs. Watch or cancel one with `run --run-id`
    Runs(runs_and_files::Listing),
    /// List, download and delete the files that your programs saved
    Files(runs_and_files::Files),
    /// Create, run and download the workspace's exports
    Export(export::Arguments),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "For bash, add to ~/.bashrc: source <(sz-mcp completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Copy all stored data to a file, from a running gateway or straight from its store
    Backup(backup::Backup),
    /// Fill an empty store, of either kind, from a backup
    Restore(backup::Restore),
    #[command(name = zygote::COMMAND, hide = true)]
    Zygote { run_memory: u64 },
}

/// A run or an export that ended well, but fell short. It has an exit code of its own.
#[derive(Debug, thiserror::Error)]
#[error("partial: {0}")]
struct Partial(String);

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(arguments) => block_on(serve::main(arguments)),
        Command::Demo(arguments) => block_on(demo::main(arguments)),
        Command::Simulator(arguments) => block_on(simulator::main(arguments)),
        Command::Run(arguments) => block_on(run::main(arguments)),
        Command::Undo(arguments) => block_on(run::undo(arguments)),
        Command::Stdio(arguments) => block_on(stdio::main(arguments)),
        Command::Quota(arguments) => block_on(quota::main(arguments)),
        Command::Runs(arguments) => block_on(runs_and_files::runs(arguments)),
        Command::Files(arguments) => block_on(runs_and_files::files(arguments)),
        Command::Export(arguments) => block_on(export::main(arguments)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "sz-mcp", &mut script);
            print(String::from_utf8_lossy(&script)).map_err(anyhow::Error::from)
        }
        Command::Backup(arguments) => block_on(backup::backup(arguments)),
        Command::Restore(arguments) => block_on(backup::restore(arguments)),
        // It forks, so it must not start a runtime or a thread.
        Command::Zygote { run_memory } => zygote::main(run_memory).map_err(anyhow::Error::from),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<Partial>() => {
            eprintln!("{}", table::printable(&error.to_string()));
            ExitCode::from(3)
        }
        Err(error) => {
            eprintln!("error: {}", table::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn block_on<T>(command: impl Future<Output = T>) -> T {
    actix::System::new().block_on(command)
}

/// Writes a line to standard output. A reader that has had enough, such as `head`, is no failure.
fn print(line: impl std::fmt::Display) -> std::io::Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Listens for Ctrl-C and SIGTERM from now on, and gives a future that ends at the first.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
