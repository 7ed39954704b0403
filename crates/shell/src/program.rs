//! The shells that commands run in, and how a command reaches each one intact.

#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use deskgate_api::{IoContext, Result, bail, error, limits::COMMAND_BYTES};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Windows PowerShell counts a program as failed once `2>&1` has passed on a line of its.
const POWERSHELL_EXIT: &str = "if ($?) { exit 0 } elseif ($LASTEXITCODE) { exit $LASTEXITCODE }
exit [int](\"$($Error[0].FullyQualifiedErrorId)\" -notlike 'NativeCommandError*')";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Shell {
    Bash,
    Sh,
    Zsh,
    #[strum(to_string = "powershell", serialize = "pwsh")]
    PowerShell,
    Cmd,
}

impl Shell {
    /// The named shell, or this system's usual one.
    pub fn choose(name: Option<&str>) -> Result<Self> {
        let installed = || Self::VARIANTS.iter().copied().filter(|shell| shell.program().is_some());
        let chosen = match name {
            Some(name) => name.parse().ok().filter(|shell: &Self| shell.program().is_some()),
            None => installed().next(),
        };
        chosen.ok_or_else(|| {
            let names: Vec<_> = installed().map(|shell| shell.to_string()).collect();
            error!(
                InvalidArgument,
                "That shell is not available here. Use one of: {}.",
                names.join(", ")
            )
        })
    }

    /// Refuses a script that this shell could not be given whole.
    pub fn check(self, script: &str) -> Result<()> {
        if script.trim().is_empty() || script.contains('\0') {
            bail!(
                InvalidArgument,
                "command is empty or holds a NUL character. Send the command line to run."
            );
        }
        if self == Shell::Cmd && script.trim().contains('\n') {
            bail!(
                InvalidArgument,
                "cmd takes one line. Join the commands with &&, or use powershell."
            );
        }
        let limit = if self == Shell::Cmd { 8000 } else { COMMAND_BYTES };
        if script.len() > limit {
            bail!(
                TooLarge,
                "{self} takes up to {limit} bytes. Save a script with file_write, and run that."
            );
        }
        Ok(())
    }

    /// On Windows, a PowerShell script is saved as `spare`, since an encoded one reports errors as XML.
    pub(crate) fn command(self, script: &str, spare: &Path) -> Result<Command> {
        let program =
            self.program().ok_or_else(|| error!(Unavailable, "{self} is not installed."))?;
        let mut command = Command::new(program);
        match self {
            Shell::Bash | Shell::Sh | Shell::Zsh => _ = command.args(["-c", "--", script]),
            Shell::PowerShell => {
                let script = format!(
                    "$ProgressPreference = 'SilentlyContinue'; \
                     [Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n{script}"
                );
                command.args(["-NoProfile", "-OutputFormat", "Text"]);
                if cfg!(unix) {
                    let bytes: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
                    command.arg("-EncodedCommand").arg(data_encoding::BASE64.encode(&bytes));
                } else {
                    // Without the mark, Windows PowerShell reads a file in the ANSI code page.
                    fs::write(spare, format!("\u{FEFF}{script}\n{POWERSHELL_EXIT}"))
                        .about("The script")?;
                    // The default policy would also stop `npm`, which is a script.
                    command.args(["-ExecutionPolicy", "Bypass", "-File"]);
                    #[cfg(windows)]
                    command.raw_arg(format!("\"{}\"", spare.display()));
                }
            }
            // With /s, cmd drops the outer quotes and reads the rest as it was typed.
            #[cfg(windows)]
            Shell::Cmd => {
                // The job's own console is set to UTF-8, which is how its output is read.
                let utf8 = r"%SystemRoot%\System32\chcp.com 65001 >nul <nul";
                command.raw_arg(format!("/d /s /c \"{utf8} & {}\"", script.trim()));
            }
            #[cfg(unix)]
            Shell::Cmd => {}
        }
        Ok(command)
    }

    fn program(self) -> Option<&'static PathBuf> {
        static FOUND: [OnceLock<Option<PathBuf>>; 5] = [const { OnceLock::new() }; 5];
        let find = |name: &str| which::which_global(name).ok().filter(|path| path.is_absolute());
        let system = |path: &str| {
            let windows = PathBuf::from(std::env::var_os("SystemRoot")?);
            Some(windows.join("System32").join(path)).filter(|path| path.is_file())
        };
        let locate = || match self {
            // On Windows, `bash` is usually WSL, which has another git and other paths.
            Shell::Bash | Shell::Sh | Shell::Zsh if cfg!(windows) => None,
            Shell::Bash | Shell::Sh | Shell::Zsh => Some(PathBuf::from(format!("/bin/{self}")))
                .filter(|path| path.is_file())
                .or_else(|| find(&self.to_string())),
            // Wine has a powershell.exe that does nothing, and none of the modules beside it.
            Shell::PowerShell => find("pwsh").or_else(|| {
                system(r"WindowsPowerShell\v1.0\types.ps1xml")?;
                system(r"WindowsPowerShell\v1.0\powershell.exe")
            }),
            Shell::Cmd => system("cmd.exe"),
        };
        FOUND[self as usize].get_or_init(locate).as_ref()
    }
}
