//! The commands that test, lint and build a project, judged from its files. Nothing is run.

use deskgate_index::within;
use serde_json::Value;

use super::python_checks::{environment, python};

const TASKS: [&str; 5] = ["test", "lint", "typecheck", "check", "build"];

/// A file at the top, and the commands that it implies.
const BY_FILE: &[(&str, &[&str])] = &[
    ("go.mod", &["go test ./...", "go vet ./...", "go build ./..."]),
    ("Package.swift", &["swift test", "swift build"]),
    ("mix.exs", &["mix test"]),
    (".rspec", &["bundle exec rspec"]),
    ("deno.json", &["deno test"]),
];

/// Of each list, the first file that is there names the program.
const JAVA: [&[(&str, &str)]; 2] = [
    &[("mvnw", "./mvnw"), ("pom.xml", "mvn")],
    &[("gradlew", "./gradlew"), ("build.gradle.kts", "gradle"), ("build.gradle", "gradle")],
];

/// A folder at the top that has the first of a list is checked by itself, unless the project has any.
const MANIFESTS: &[&[&str]] = &[
    &["package.json", "pnpm-workspace.yaml"],
    &["pyproject.toml", "pytest.ini", "setup.py", "tox.ini", "manage.py"],
    &["Cargo.toml"],
    &["go.mod"],
    &["pom.xml"],
];
const ASIDE: &str =
    "doc docs example examples fixtures test testdata tests third_party vendor website";
const MOST_PARTS: usize = 12;

/// A recipe that starts with one of these works only where that is installed.
const RUNNERS: &[&str] =
    &["uv", "poetry", "pipenv", "pdm", "hatch", "tox", "docker", "ruff", "mypy", "black", "flake8"];
/// A recipe that starts with one of these would miss the project's own Python environment.
const PYTHONS: &[&str] = &["python", "python3", "pytest"];

pub(crate) struct Check {
    pub command: String,
    /// Where it runs. Empty for the project's top.
    folder: String,
}

impl Check {
    /// With only these tests, where its runner can do that. `None` if none is its own.
    pub fn narrowed(self, tests: &[String]) -> Option<Self> {
        let own: Vec<_> =
            tests.iter().filter_map(|path| within(path, &self.folder)).map(str::to_owned).collect();
        let command =
            narrowed(self.command, &own).filter(|_| own.is_empty() == tests.is_empty())?;
        Some(Self { command, ..self })
    }
}

/// On one line.
pub(crate) fn listed(checks: &[Check]) -> String {
    let shown = |Check { command, folder }: &Check| match folder.as_str() {
        "" => command.clone(),
        _ => format!("{command} (cwd {folder})"),
    };
    checks.iter().map(shown).collect::<Vec<_>>().join("; ")
}

/// `is_installed` takes a program's name, or its path in the project.
pub(crate) fn detect(
    files: &[&str],
    read: impl Fn(&str) -> Option<String>,
    is_installed: impl Fn(&str) -> bool,
) -> Vec<Check> {
    let is_at_top = |names: &&&[&str]| names.iter().any(|name| files.contains(name));
    let unclaimed: Vec<_> =
        MANIFESTS.iter().filter(|names| !is_at_top(names)).map(|names| names[0]).collect();
    let part = |path| {
        let (folder, name) = str::split_once(path, '/')?;
        let is_own = unclaimed.contains(&name);
        (is_own
            && is_plain(folder)
            && !folder.starts_with('.')
            && !ASIDE.split(' ').any(|name| name == folder))
        .then_some(folder)
    };
    let mut parts: Vec<_> = files.iter().copied().filter_map(part).collect();
    parts.dedup();
    parts.truncate(MOST_PARTS);
    let is_in_part = |path: &&str| parts.iter().any(|part| within(path, part).is_some());
    let rest: Vec<_> = files.iter().copied().filter(|path| !is_in_part(path)).collect();
    let placed = |commands: Vec<String>, folder: &str| {
        Vec::from_iter(
            commands.into_iter().map(|command| Check { command, folder: folder.to_owned() }),
        )
    };
    let mut checks = placed(in_folder(&rest, &read, &is_installed), "");
    for part in &parts {
        let own: Vec<_> = files.iter().filter_map(|path| within(path, part)).collect();
        let read = |path: &str| read(&format!("{part}/{path}"));
        let is_installed = |name: &str| {
            is_installed(&if name.contains('/') {
                format!("{part}/{name}")
            } else {
                name.to_owned()
            })
        };
        checks.extend(placed(in_folder(&own, &read, &is_installed), part));
    }
    checks
}

fn in_folder(
    files: &[&str],
    read: &dyn Fn(&str) -> Option<String>,
    is_installed: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let mut checks = Vec::new();
    if let Some(manifest) = read("Cargo.toml") {
        // With a package at the top, Cargo leaves out the other members.
        let is_partial = manifest.contains("[package]")
            && manifest.contains("[workspace]")
            && !manifest.contains("default-members");
        let all = if is_partial { " --workspace" } else { "" };
        checks.extend(["test", "clippy", "build"].map(|task| format!("cargo {task}{all}")));
        let is_formatted = has("rustfmt.toml") || has(".rustfmt.toml");
        checks.extend(is_formatted.then(|| "cargo fmt --all --check".to_owned()));
    }
    let by_file = BY_FILE.iter().filter(|(name, _)| has(name)).flat_map(|(_, commands)| *commands);
    checks.extend(by_file.map(|command| (*command).to_owned()));
    for tools in JAVA {
        checks.extend(
            tools.iter().find(|(name, _)| has(name)).map(|(_, tool)| format!("{tool} test")),
        );
    }

    if let Some(package) =
        read("package.json").and_then(|text| serde_json::from_str::<Value>(&text).ok())
    {
        let manager = package_manager(files);
        let scripts = TASKS.iter().filter(|task| {
            package["scripts"][task]
                .as_str()
                .is_some_and(|script| !script.contains("no test specified"))
        });
        checks.extend(scripts.map(|task| match (manager, *task) {
            ("npm", "test") => "npm test".to_owned(),
            _ => format!("{manager} run {task}"),
        }));
    }
    let number = |endings: &[&str]| {
        files.iter().filter(|path| endings.iter().any(|end| path.ends_with(end))).count()
    };
    let is_mostly_python = number(&[".py"]) > number(&[".js", ".jsx", ".ts", ".tsx", ".rs", ".go"]);
    let place = if is_mostly_python { 0 } else { checks.len() };
    checks.splice(place..place, python(files, read, is_installed));
    if files.iter().any(|path| {
        !path.contains('/') && [".sln", ".slnx", ".csproj"].iter().any(|end| path.ends_with(end))
    }) {
        checks.extend(["dotnet test", "dotnet build"].map(str::to_owned));
    }
    for (name, runner) in [("Makefile", "make"), ("justfile", "just")] {
        let text = read(name).unwrap_or_default();
        let defined = |task: &&&str| {
            let mut lines = text.lines();
            let defines = |line: &str| {
                line.split_once(':').is_some_and(|(names, rest)| {
                    // After its name, a recipe of just has its parameters.
                    let mut own =
                        names.split(' ').take(if runner == "just" { 1 } else { usize::MAX });
                    names.starts_with(char::is_alphabetic)
                        && !names.contains('=')
                        && !rest.trim_prefix(":").starts_with('=')
                        && own.any(|name| name == **task)
                })
            };
            lines.any(defines)
                && lines
                    .next()
                    .and_then(|recipe| {
                        recipe.trim_start_matches([' ', '\t', '@']).split(' ').next()
                    })
                    .is_none_or(|program| match PYTHONS.contains(&program) {
                        true => is_installed(program) && environment(read).is_none(),
                        false => !RUNNERS.contains(&program) || is_installed(program),
                    })
        };
        checks.extend(TASKS.iter().filter(defined).map(|task| format!("{runner} {task}")));
    }
    checks
}

pub(crate) fn package_manager(files: &[&str]) -> &'static str {
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("pnpm-workspace.yaml", "pnpm"),
    ];
    locks.iter().find(|(lock, _)| files.contains(lock)).map_or("npm", |(_, manager)| manager)
}

/// With many tests, or one whose name a shell would have to quote, the whole suite is left.
/// `None` for the suite of another language.
fn narrowed(check: String, tests: &[String]) -> Option<String> {
    if let Some((runner, start)) = check.split_once(" discover -s ") {
        let own: Vec<_> =
            tests.iter().filter(|path| within(path, start).is_some()).cloned().collect();
        let narrow =
            narrowed(runner.to_owned(), &own).filter(|_| own.is_empty() == tests.is_empty())?;
        return Some(if narrow == runner { check } else { narrow });
    }
    let (endings, argument): (&[&str], fn(&str) -> String) = match &*check {
        _ if check.ends_with("pytest") || check.ends_with("unittest") => (&[".py"], str::to_owned),
        _ if check.ends_with("runtests.py") => {
            (&[".py"], |path| dotted(path.trim_start_matches("tests/")))
        }
        _ if check.ends_with("manage.py test") => (&[".py"], dotted),
        "npm test" | "pnpm run test" | "yarn run test" | "bun run test" => {
            (&[".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts"], str::to_owned)
        }
        "go test ./..." => (&[".go"], |path| {
            format!("./{}", path.rsplit_once('/').map_or_default(|(folder, _)| folder))
        }),
        _ => return Some(check),
    };
    if !tests.is_empty() && !tests.iter().any(|path| endings.iter().any(|end| path.ends_with(end)))
    {
        return None;
    }
    let runs = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        endings.iter().any(|end| name.ends_with(end))
            && (name.contains("test") || name.contains("spec"))
            && name != "conftest.py"
    };
    let mut arguments: Vec<_> = tests.iter().filter(runs).map(|path| argument(path)).collect();
    arguments.sort();
    arguments.dedup();
    if !(1..=8).contains(&arguments.len()) || !arguments.iter().all(|word| is_plain(word)) {
        return Some(check);
    }
    Some(format!(
        "{}{} {}",
        check.trim_end_matches(" ./..."),
        if check == "npm test" { " --" } else { "" },
        arguments.join(" ")
    ))
}

fn dotted(path: &str) -> String {
    path.trim_end_matches(".py").replace('/', ".")
}

/// Whether a shell takes it as it is.
pub(super) fn is_plain(word: &str) -> bool {
    !word.starts_with('-') && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CASE: &str = "class A(TestCase):\n  def test_a(self): pass";

    fn check(files: &[(&str, &str)]) -> String {
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let read = |wanted: &str| {
            files.iter().find(|(name, _)| *name == wanted).map(|(_, text)| (*text).to_owned())
        };
        listed(&detect(&names, read, |program| names.contains(&program)))
    }

    #[test]
    fn a_test_command_names_only_plain_files_of_its_language() {
        let check = |command: &str, tests: &[&str]| {
            narrowed(
                command.to_owned(),
                &tests.iter().map(|path| (*path).to_owned()).collect::<Vec<_>>(),
            )
            .unwrap_or_default()
        };
        assert_eq!(
            check("uv run pytest", &["tests/test_a.py", "tests/helpers.py", "a.test.ts"]),
            "uv run pytest tests/test_a.py"
        );
        assert_eq!(check("npm test", &["test_a.py"]), "");
        assert_eq!(
            check("unittest discover -s a", &["a/test_a.py", "b/test_b.py"]),
            "unittest a/test_a.py"
        );
        assert_eq!(check("unittest discover -s a", &["b/test_b.py"]), "");
        let in_web = |test: &str| {
            Check { command: "npm test".into(), folder: "web".into() }.narrowed(&[test.into()])
        };
        assert_eq!(listed(in_web("web/a.test.ts").as_slice()), "npm test -- a.test.ts (cwd web)");
        assert!(in_web("api/a.test.ts").is_none());
        assert_eq!(check("go test ./...", &["a/b_test.go", "a/c_test.go"]), "go test ./a");
        assert_eq!(check("npm test", &["a.test.ts"]), "npm test -- a.test.ts");
        assert_eq!(check("npm test", &["a.test.ts", "$(b).test.ts"]), "npm test");
    }

    #[test]
    #[cfg(unix)]
    fn a_check_whose_program_is_missing_is_left_out() {
        let with = |program| {
            let (settings, recipes) =
                (("pyproject.toml", "[tool.ruff]"), ("Makefile", "lint:\n\t@uv run x\n"));
            check(&[settings, recipes, (".venv/pyvenv.cfg", ""), (program, "")])
        };
        let recipe =
            [("Makefile", "test:\n\tpython3 t.py\n"), ("python3", ""), (".venv/pyvenv.cfg", "")];
        assert_eq!([check(&recipe[..2]), check(&recipe)], ["make test", ""]);
        assert_eq!(with("other"), "");
        assert_eq!(with("uv"), "make lint");
        assert_eq!(with("ruff"), "ruff check");
        assert_eq!(with(".venv/bin/ruff"), ".venv/bin/python -m ruff check");
    }

    #[test]
    #[cfg(unix)]
    fn a_test_command_reaches_all_the_tests() {
        let case = ("tests/test_a.py", CASE);
        assert_eq!(check(&[case]), "python3 -m unittest discover -s tests");
        assert_eq!(
            check(&[case, ("tests/__init__.py", ""), ("tools/testdata.py", "")]),
            "python3 -m unittest"
        );
        assert!(
            check(&[case, ("more/test_b.py", CASE)])
                .ends_with("-s more; python3 -m unittest discover -s tests")
        );
        assert_eq!(
            check(&[("manage.py", ""), ("test_mail.py", "def test_a(): pass")]),
            "python3 manage.py test"
        );
        assert_eq!(check(&[case, ("requirements-dev.txt", "pytest")]), "python3 -m pytest");
        assert_eq!(check(&[case, ("tests/b_test.py", "def test_b(): pass")]), "python3 -m pytest");
        assert_eq!(
            check(&[("pytest.ini", ""), ("poetry.lock", ""), ("poetry", "")]),
            "poetry run pytest"
        );
        assert!(
            check(&[("Cargo.toml", "[package]\n[workspace]")])
                .starts_with("cargo test --workspace;")
        );
        assert!(check(&[("Cargo.toml", "[workspace]")]).starts_with("cargo test;"));
        let package = r#"{"scripts": {"test": "vitest"}}"#;
        assert_eq!(
            check(&[
                ("api/pyproject.toml", "pytest"),
                ("api/test_a.py", ""),
                ("docs/package.json", package),
                ("web/package.json", package)
            ]),
            "python3 -m pytest (cwd api); npm test (cwd web)"
        );
    }

    #[test]
    fn only_what_is_defined_is_a_check() {
        assert_eq!(
            check(&[("Makefile", "build:=out\nlint check: x\ntest : x\n")]),
            "make test; make lint; make check"
        );
        assert_eq!(check(&[("justfile", "lint test:\n")]), "just lint");
        assert_eq!(
            check(&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)]),
            ""
        );
        assert_eq!(check(&[("pom.xml", ""), ("mvnw", "")]), "./mvnw test");
    }

    #[test]
    fn the_main_language_comes_first() {
        let package = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);
        assert!(check(&[package, ("test_a.py", CASE)]).ends_with("unittest; npm test"));
        assert!(check(&[package, ("test_a.py", CASE), ("a.ts", "")]).starts_with("npm test; "));
    }

    #[test]
    fn checks_follow_the_projects_own_tools() {
        let package = r#"{"scripts": {"test": "vitest", "dev": "vite", "lint": "eslint"}}"#;
        assert_eq!(check(&[("package.json", package)]), "npm test; npm run lint");
        assert_eq!(
            check(&[("package.json", package), ("yarn.lock", "")]),
            "yarn run test; yarn run lint"
        );
        assert_eq!(
            check(&[("pyproject.toml", "[tool.pytest]\n[tool.ruff]"), ("uv.lock", ""), ("uv", "")]),
            "uv run pytest; uv run ruff check"
        );
        assert!(
            check(&[("pytest.ini", ""), ("uv.lock", ""), (".venv/pyvenv.cfg", "")])
                .starts_with(".venv/")
        );
        assert_eq!(check(&[("Makefile", "all:\ntest: all\ntesting:\n")]), "make test");
        assert_eq!(check(&[("package.json", "{broken"), ("README.md", "")]), "");
    }
}
