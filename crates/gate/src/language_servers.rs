//! Starts a project's language servers on need, and stops them.
//!
//! They run the project's build scripts and plugins. So they get a command's sandbox with the project
//! read-only, and neither they nor their interpreters come from the project.

mod cargo;
mod ignored;

use std::{
    collections::{BTreeSet, HashMap},
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::{Commands, IoContext, LanguageServers, Mode, Project, Result};
use deskgate_code::Server;
use deskgate_files::Root;
use deskgate_index::Entry;
use deskgate_platform::{JOB_VARIABLE, Launch, ProcessTree, Streams};
use deskgate_shell::installed;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::{cargo::Cargo, ignored::Ignored};
use crate::{
    confine::{Reach, watch::inode},
    core::Core,
    owner::projects::find,
    workspace::Workspace,
};

const IDLE: Duration = Duration::from_secs(10 * 60);
/// How soon a server that ended by itself is tried again.
const RETRY: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const MEMORY: u64 = 8 << 30;

const ABSENT: &str = "is not installed";
const NO_SERVER: &str = "is not TypeScript 7 or later from npm";
const SCRIPTS: &[&str] = &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

/// Each command, and the files that it is for. Of two for one file, the first that is installed runs.
const USUAL: &[(&[&str], &[&str])] = &[
    (&["rust-analyzer"], &["rs"]),
    (&["tsc", "--lsp", "--stdio"], SCRIPTS),
    (&["typescript-language-server", "--stdio"], SCRIPTS),
    (&["pyright-langserver", "--stdio"], &["py", "pyi"]),
    (&["gopls"], &["go"]),
    (
        &["clangd", "--log=error", "--limit-references=0", "--pch-storage=memory"],
        &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    ),
];

/// By their program. One that is taken out is stopped.
#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<String, Started>>);

struct Started {
    server: Arc<Server>,
    at: Instant,
    /// As the server last heard of it.
    ignored: Ignored,
    cargo: Option<Cargo>,
}

/// The secret files that a server's sandbox hides.
type Hidden = Vec<(String, Option<u64>)>;

impl Workspace {
    pub fn stop_servers(&self) {
        self.servers.0.lock().clear();
    }

    /// Tells the servers what has changed outside the index.
    pub fn update_servers(&self, root: &Root, sandbox_store: &Path) {
        if self.servers.0.lock().is_empty() {
            return;
        }
        deskgate_sandbox::refresh_caches(sandbox_store);
        let now = Ignored::now(root, &self.files.lock());
        self.servers.0.lock().retain(|_, started| {
            if started
                .cargo
                .as_ref()
                .is_some_and(|own| *own != Cargo::now(root.path(), &self.files.lock()))
            {
                return false;
            }
            let Some(news) = now.news_since(&started.ignored) else { return false };
            if !news.is_empty() && started.server.is_ready() {
                started.server.tell(&news);
                started.ignored = now.clone();
            }
            true
        });
    }
}

impl Core {
    /// An error says why there is none, for a client to read.
    pub fn language_server(
        &self,
        project: &Project,
        root: &Root,
        path: &str,
    ) -> Result<Arc<Server>, String> {
        let (commands, workspace) = (self.commands_for(path), self.workspaces.get(&project.id));
        let mut running = workspace.servers.0.lock();
        let known = commands
            .iter()
            .filter_map(|words| running.get(name_of(&words[0])))
            .find(|started| !started.server.has_ended() || started.at.elapsed() < RETRY);
        if let Some(Started { server, .. }) = known.filter(|_| self.may_serve(project).is_ok()) {
            return Ok(server.clone());
        }
        let (name, command) =
            self.choose(project, &commands).ok_or("no language server is set up for such files")?;
        let command = command.map_err(|reason| format!("{name} {reason}"))?;
        let ignored = Ignored::now(root, &workspace.files.lock());
        let cargo =
            (name == "rust-analyzer").then(|| Cargo::now(root.path(), &workspace.files.lock()));
        let server = self
            .launch(project, root, name, command, cargo.as_ref())
            .map_err(|error| format!("{name} did not start: {}", error.message))?;
        running.insert(
            name.to_owned(),
            Started { server: server.clone(), at: Instant::now(), ignored, cargo },
        );
        self.log_owner("language server", Some(&project.name), &format!("started {name}"));
        Ok(server)
    }

    /// A line about each server that some of the files are for.
    pub fn describe_servers(&self, project: &Project, entries: &[Entry]) -> Vec<String> {
        let extensions: BTreeSet<_> =
            entries.iter().filter_map(|entry| entry.path.get(entry.path.rfind('.')?..)).collect();
        let choices: BTreeSet<_> =
            extensions.into_iter().map(|extension| self.commands_for(extension)).collect();
        let workspace = self.workspaces.get(&project.id);
        let describe = |commands: Vec<Vec<String>>| {
            let (name, command) = self.choose(project, &commands)?;
            let state = match workspace.servers.0.lock().get(name) {
                Some(Started { server, .. }) if server.has_ended() => {
                    "has ended by itself, and server.log says why"
                }
                Some(Started { server, .. }) if server.is_ready() => {
                    server.trouble().unwrap_or("is running")
                }
                Some(_) => "is loading",
                None => command.err().unwrap_or("starts when it is needed"),
            };
            Some(format!("{name} {state}"))
        };
        choices.into_iter().filter_map(describe).collect()
    }

    fn commands_for(&self, path: &str) -> Vec<Vec<String>> {
        let Some((_, extension)) = path.rsplit_once('.') else { return Vec::new() };
        let config = self.config();
        let own = config.settings.language_servers.iter().find(|server| {
            server.extensions.iter().any(|own| own.trim_start_matches('.') == extension)
        });
        if let Some(server) = own {
            return vec![server.command.clone()];
        }
        let usual = USUAL.iter().filter(|(_, extensions)| extensions.contains(&extension));
        usual.map(|(words, _)| words.iter().map(|word| (*word).to_owned()).collect()).collect()
    }

    /// The first that is installed, or else the first.
    fn choose<'c>(
        &self,
        project: &Project,
        commands: &'c [Vec<String>],
    ) -> Option<(&'c str, Result<Command, &'static str>)> {
        let prepared =
            commands.iter().map(|words| (name_of(&words[0]), self.prepare(project, words)));
        prepared.min_by_key(|(_, command)| matches!(command, Err(ABSENT | NO_SERVER)))
    }

    fn may_serve(&self, project: &Project) -> Result<(), &'static str> {
        let runs_unasked = || {
            let is_open = project.commands == Commands::Unconfined
                || deskgate_sandbox::state(&self.data).works();
            project.mode == Mode::Full || project.mode == Mode::Project && is_open
        };
        match project.language_servers {
            _ if project.commands == Commands::Off || self.config().settings.paused => {
                Err("is off, as commands are")
            }
            LanguageServers::Off => Err("is turned off"),
            LanguageServers::Auto if !runs_unasked() => {
                Err("needs the owner to turn on language servers for this project")
            }
            LanguageServers::On | LanguageServers::Auto => Ok(()),
        }
    }

    fn prepare(&self, project: &Project, words: &[String]) -> Result<Command, &'static str> {
        let mut command = installed(&words[0], &project.path).ok_or(ABSENT)?;
        if words[0] == "tsc" && !is_language_server(&command) {
            return Err(NO_SERVER);
        }
        if words[0] == "rust-analyzer"
            && is_empty_proxy(command.get_program().as_ref(), &rustup_home())
        {
            return Err("is not installed: rustup component add rust-analyzer");
        }
        self.may_serve(project)?;
        // Without one it guesses the compiler's flags, and its answers with them.
        let databases =
            ["compile_commands.json", "build/compile_commands.json", "compile_flags.txt"];
        if words[0] == "clangd" && !databases.iter().any(|name| project.path.join(name).exists()) {
            return Err("needs compile_commands.json");
        }
        command.args(&words[1..]);
        Ok(command)
    }

    fn launch(
        &self,
        project: &Project,
        root: &Root,
        name: &str,
        mut command: Command,
        cargo: Option<&Cargo>,
    ) -> Result<Arc<Server>> {
        let (is_confined, store) =
            (deskgate_sandbox::state(&self.data).works(), self.sandbox_store(&project.id));
        // In the project's folder, a version manager would let the project choose the program.
        command.current_dir(root.path().ancestors().last().unwrap_or(Path::new("/")));
        command.env(JOB_VARIABLE, self.mark("server")).env("CARGO_NET_OFFLINE", "true");
        let temp = if is_confined && cfg!(target_os = "linux") {
            "/tmp".into()
        } else {
            store.join("tmp")
        };
        let options = options(name, &command, root.path(), &temp, cargo)?;
        let hidden = self.hidden_secrets(project, root);
        let (mut launch, held) = if is_confined {
            let mut confinement = self.confinement(
                project,
                root,
                &self.guarded(&project.id, root),
                &Reach::default(),
                false,
            )?;
            confinement.read_only.splice(..0, confinement.writable.clone());
            confinement.oversight = None;
            let (wrapped, confined) = confinement.wrap(&command, false).about("The sandbox")?;
            (wrapped, Some(confined))
        } else {
            (Launch::new(command), None)
        };
        launch.limit_memory(MEMORY);
        let Streams { output, input } = Streams::pipes(&mut launch, true).about(name)?;
        let complaints = launch.separate_errors().about(name)?;
        let last_words = std::thread::spawn(|| {
            BufReader::new(complaints)
                .lines()
                .map_while(Result::ok)
                .filter(|line| !line.is_empty())
                .last()
        });
        let mut tree = ProcessTree::spawn(launch).about(name)?;
        let server = Server::connect(
            name,
            root.path(),
            options,
            input.unwrap_or_else(|| Box::new(std::io::sink())),
            output,
        );

        let (core, id, watched) = (self.this.clone(), project.id.clone(), server.clone());
        let is_due =
            Arc::new(move || core.upgrade().is_some_and(|core| core.keeps(&id, &watched, &hidden)));
        tokio::spawn(async move {
            while tokio::time::timeout(LOOK_EVERY, tree.wait()).await.is_err() {
                let is_due = is_due.clone();
                if !tokio::task::spawn_blocking(move || is_due()).await.unwrap_or(false) {
                    break;
                }
            }
            let has_failed = tokio::time::timeout(Duration::ZERO, tree.wait()).await.is_ok();
            tree.kill();
            _ = tree.wait().await;
            drop(held);
            if let (true, Ok(Ok(Some(line)))) =
                (has_failed, tokio::task::spawn_blocking(|| last_words.join()).await)
            {
                deskgate_platform::warn!(
                    "A language server ended: {}",
                    deskgate_api::visible_line(&deskgate_api::shorten(&line, 500))
                );
            }
        });
        Ok(server)
    }

    /// Whether a server may go on. One whose sandbox misses a new secret is started anew on need.
    fn keeps(&self, project_id: &str, server: &Server, hidden: &Hidden) -> bool {
        let config = self.config();
        let project =
            find(&config, project_id).ok().filter(|project| self.may_serve(project).is_ok());
        let is_guarded = |project: &Project| {
            self.root(project).is_ok_and(|root| self.hidden_secrets(project, &root) == *hidden)
        };
        let is_wanted = server.idle_for() < IDLE && project.is_some_and(is_guarded);
        let workspace = self.workspaces.get(project_id);
        let mut running = workspace.servers.0.lock();
        let is_current =
            running.get(&server.name).is_some_and(|started| std::ptr::eq(&*started.server, server));
        if is_current && !is_wanted {
            running.remove(&server.name);
        }
        is_current && is_wanted
    }

    fn hidden_secrets(&self, project: &Project, root: &Root) -> Hidden {
        let secrets = self.guarded(&project.id, root).secrets.into_iter();
        secrets.map(|path| (path.clone(), inode(&root.path().join(path)))).collect()
    }
}

fn name_of(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches("-langserver")
}

fn rustup_home() -> PathBuf {
    let home = env::var_os("RUSTUP_HOME").map(PathBuf::from);
    home.or_else(|| Some(env::home_dir()?.join(".rustup"))).unwrap_or_default()
}

/// Rustup puts a program of this name beside itself, whether or not a toolchain has the real one.
fn is_empty_proxy(program: &Path, home: &Path) -> bool {
    let rustup = program.with_file_name(format!("rustup{}", env::consts::EXE_SUFFIX));
    let has_it = |toolchain: fs::DirEntry| {
        program.file_name().is_some_and(|name| toolchain.path().join("bin").join(name).exists())
    };
    let size = |path: &Path| fs::metadata(path).map(|found| found.len()).ok();
    size(&rustup) == size(program)
        && fs::read_dir(home.join("toolchains")).is_ok_and(|all| !all.flatten().any(has_it))
}

/// A file of the TypeScript package that is installed beside a program.
fn in_typescript(command: &Command, file: &str) -> Option<PathBuf> {
    let program = dunce::canonicalize(command.get_program()).ok()?;
    let packages = program.ancestors().map(|folder| folder.join("node_modules/typescript"));
    packages.map(|package| package.join(file)).find(|path| path.is_file())
}

/// TypeScript's compiler is one from version 7 on.
fn is_language_server(tsc: &Command) -> bool {
    let major = || {
        let package = fs::read(in_typescript(tsc, "package.json")?).ok()?;
        let package: Value = serde_json::from_slice(&package).ok()?;
        package["version"].as_str()?.split('.').next()?.parse::<u32>().ok()
    };
    major() >= Some(7)
}

fn options(
    name: &str,
    command: &Command,
    project: &Path,
    temp: &Path,
    cargo: Option<&Cargo>,
) -> Result<Value> {
    Ok(match name {
        "rust-analyzer" => {
            let linked = cargo.map(|cargo| &cargo.manifests);
            json!({"cargo": {"targetDir": temp.join("rust-analyzer")}, "checkOnSave": false, "linkedProjects": linked})
        }
        // It would otherwise run npm, to download types for the project's packages.
        "tsc" => json!({"js/ts": {"disableAutomaticTypeAcquisition": true}}),
        "typescript-language-server" => {
            // Left to itself, it would run the project's own copy of TypeScript.
            let path = in_typescript(command, "lib/tsserver.js")
                .or_else(|| in_typescript(&installed("tsc", project)?, "lib/tsserver.js"));
            let path = path.ok_or_else(|| {
                deskgate_api::error!(Unavailable, "TypeScript is not installed beside it")
            })?;
            json!({"tsserver": {"path": path, "useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true})
        }
        // Its warnings would otherwise come a second after its errors.
        "gopls" => json!({"diagnosticsDelay": "0s"}),
        _ => json!({}),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rustups_proxy_counts_once_a_toolchain_has_the_program() {
        let temp = tempfile::tempdir().unwrap();
        let (home, real) = (temp.path(), temp.path().join("toolchains/stable/bin"));
        let program = home.join("rust-analyzer");
        fs::create_dir_all(&real).and_then(|()| fs::write(&program, "proxy")).unwrap();
        assert!(!is_empty_proxy(&program, home));
        fs::copy(&program, home.join(format!("rustup{}", env::consts::EXE_SUFFIX))).unwrap();
        assert!(is_empty_proxy(&program, home));
        fs::write(real.join("rust-analyzer"), "real").unwrap();
        assert!(!is_empty_proxy(&program, home));
    }
}
