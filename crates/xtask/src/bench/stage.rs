//! Starting Deskgate and its peers on a project.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use super::client::Client;
use crate::shell::{output, target};

pub struct Stage {
    peers: PathBuf,
    /// The peers' home folder.
    home: TempDir,
}

/// A data folder with one project. Its server stops when this is dropped.
pub struct Deskgate {
    data: TempDir,
}

impl Stage {
    pub fn new(peers: PathBuf) -> Result<Self> {
        Ok(Self { peers, home: scratch()? })
    }

    pub fn filesystem_server(&self, project: &Path) -> Result<Client> {
        Client::stdio(self.peer("@modelcontextprotocol/server-filesystem").arg(project))
    }

    pub fn desktop_commander(&self, project: &Path) -> Result<Client> {
        let mut command = self.peer("@wonderwhy-er/desktop-commander");
        Client::stdio(
            command
                .arg("--no-onboarding")
                .current_dir(project)
                .env("DESKTOP_COMMANDER_DISABLE_TELEMETRY", "1"),
        )
    }

    pub fn playwright(&self) -> Result<Client> {
        let mut command = Command::new("node");
        command.arg(self.peers.join("node_modules/@playwright/mcp/cli.js")).args([
            "--headless",
            "--isolated",
            "--no-sandbox",
            "--executable-path",
        ]);
        Client::stdio(
            command
                .arg(which::which("chromium")?)
                .current_dir(self.home.path())
                .env("HOME", self.home.path()),
        )
    }

    fn peer(&self, package: &str) -> Command {
        let mut command = Command::new("node");
        command
            .arg(self.peers.join("node_modules").join(package).join("dist/index.js"))
            .env("HOME", self.home.path());
        command
    }
}

impl Deskgate {
    pub fn new(project: &Path, mode: &str) -> Result<Self> {
        Self::in_folder(scratch()?, project, mode)
    }

    pub fn in_folder(data: TempDir, project: &Path, mode: &str) -> Result<Self> {
        let deskgate = Self { data };
        output(deskgate.command("deskgate").args(["project", "add", "--mode", mode]).arg(project))?;
        Ok(deskgate)
    }

    /// One of the release programs, on this data folder.
    pub fn command(&self, program: &str) -> Command {
        self.configure(Command::new(release(program)))
    }

    pub fn configure(&self, mut command: Command) -> Command {
        command
            .env("DESKGATE_HOME", self.data.path())
            .env("DESKGATE_PORT", "0")
            .env_remove("DISPLAY");
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&output(self.command("deskgate").args(arguments).arg("--json"))?)?)
    }

    /// A file of the server's folder in `/proc`.
    fn process_file(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{name}", self.cli(&["status"])?["pid"]))?)
    }

    /// Until an index has filled, which shows in the server's use of the processor.
    pub fn wait_until_idle(&self) -> Result<()> {
        let ticks = || -> Result<u64> {
            Ok(self
                .process_file("stat")?
                .split(' ')
                .skip(13)
                .take(2)
                .flat_map(str::parse::<u64>)
                .sum())
        };
        loop {
            let before = ticks()?;
            std::thread::sleep(std::time::Duration::from_millis(500));
            if ticks()? <= before + 2 {
                return Ok(());
            }
        }
    }

    pub fn stdio(&self) -> Result<Client> {
        Client::stdio(self.command("deskgate").arg("mcp"))
    }

    /// A client on each transport, with its name.
    pub fn clients(&self) -> Result<[(&'static str, Client); 2]> {
        let stdio = self.stdio()?;
        let added = self.cli(&["client", "add", "bench"])?;
        let field = |name: &str| added[name].as_str().context("no credential");
        Ok([("stdio", stdio), ("HTTP", Client::http(field("url")?, field("token")?)?)])
    }
}

impl Drop for Deskgate {
    fn drop(&mut self) {
        _ = self.cli(&["stop"]);
    }
}

pub fn release(program: &str) -> PathBuf {
    target().join("release").join(program)
}

/// A temporary folder on the disk, where `/tmp` might be in memory.
pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(target())?)
}
