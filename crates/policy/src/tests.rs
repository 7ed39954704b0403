//! The table of modes as examples, and what must hold for any input as properties.

use deskgate_api::{HOUR, Route, Rule, Scope, ToolSet};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

const MODES: [Mode; 6] =
    [Mode::ReadOnly, Mode::Handoff, Mode::Ask, Mode::Edit, Mode::Project, Mode::Full];

#[derive(Clone, Debug)]
struct Case {
    client: Client,
    project: Project,
    grants: Vec<Grant>,
    now: Millis,
}

impl Case {
    fn new(mode: Mode) -> Self {
        let client = Client {
            id: "c".into(),
            name: "client".into(),
            route: Route::Local,
            scopes: vec![Scope::Read, Scope::Write, Scope::Commands],
            projects: None,
            tools: ToolSet::Full,
            structured: false,
            relays: false,
            oauth_id: None,
            seen: Default::default(),
            revoked: false,
            created_at: 0,
        };
        let project = Project {
            id: "p".into(),
            name: "project".into(),
            path: "/p".into(),
            mode,
            commands: Commands::Sandbox,
            language_servers: Default::default(),
            dev_command: String::new(),
            dev_url: String::new(),
            full_until: None,
            ports: Vec::new(),
        };
        Self { client, project, grants: Vec::new(), now: 100 }
    }

    fn standing(&self) -> Standing<'_> {
        let Self { client, project, grants, now } = self;
        Standing { client, project: Some(project), grants, now: *now }
    }

    fn grant(&mut self, effects: &[Effect]) -> bool {
        let Some(rules) = rules_for(self.standing(), effects) else { return false };
        rules.into_iter().for_each(|rule| self.add(rule));
        true
    }

    fn add(&mut self, rule: Rule) {
        self.grants.push(Grant {
            id: "g".into(),
            client_id: "c".into(),
            project_id: "p".into(),
            rule,
            created_at: self.now,
            expires_at: Some(self.now + HOUR),
        });
    }

    /// `y` runs, `?` asks and `n` is refused.
    fn verdict(&self, effects: &[Effect]) -> char {
        match decide(self.standing(), effects) {
            Verdict::Allow(_) => 'y',
            Verdict::Ask => '?',
            Verdict::Refuse(_) => 'n',
        }
    }
}

fn write(path: &str) -> Effect {
    Effect::Write { path: path.into(), secret: false, protected: false }
}

fn plain_run(command: &str) -> Run {
    Run { command: command.into(), shell: "bash".into(), ..Run::default() }
}

fn steps(command: &str, sandboxed: bool) -> Run {
    let step = |text: &str| {
        let words: Vec<String> = text.split(' ').map(Into::into).collect();
        deskgate_api::Segment { program: format!("/bin/{}", words[0]), words, is_fed: false }
    };
    Run { sandboxed, steps: command.split(" && ").map(step).collect(), ..plain_run(command) }
}

#[test]
fn a_prefix_is_offered_only_where_it_limits_something() {
    let case = Case::new(Mode::Ask);
    for (command, expected) in [
        ("cargo test --lib", "cargo test"),
        ("npm run lint x", "npm run lint"),
        ("python3 -m pytest -x", "python3 -m pytest"),
        ("pytest -x", "pytest"),
        ("bash build", ""),
        ("python3.12 tests/run.py a", "python3.12 tests/run.py"),
        ("python3 -c a.py", ""),
        ("node ../a.js", ""),
        ("python3", ""),
        ("env A=1 make", ""),
        ("git -c a=b status", ""),
        ("uv run python a.py", ""),
        ("npx node", ""),
        ("make && sh", ""),
    ] {
        let rules = prefix_rules_for(case.standing(), &[Effect::Run(steps(command, true))]);
        let words = rules.into_iter().flatten().map(|rule| {
            if let Rule::Prefix { words, .. } = rule { words.join(" ") } else { "?".into() }
        });
        assert_eq!(words.collect::<String>(), expected, "{command}");
    }
}

#[test]
fn a_prefix_binds_program_confinement_and_every_step() {
    let mut case = Case::new(Mode::Ask);
    for run in [steps("cargo test a", true), steps("git push -u origin", false)] {
        let rules = prefix_rules_for(case.standing(), &[Effect::Run(run)]).unwrap();
        rules.into_iter().for_each(|rule| case.add(rule));
    }
    let mut impostor = steps("cargo test", true);
    impostor.steps[0].program = "/p/cargo".into();
    for (run, expected) in [
        (steps("cargo test --lib && cargo test", true), 'y'),
        (steps("git push -u origin main", false), 'y'),
        (steps("cargo test", false), '?'),
        (steps("cargo tester", true), '?'),
        (steps("cargo test && touch x", true), '?'),
        (steps("git push --exec=x", false), '?'),
        (steps("git push origin +main", false), '?'),
        (steps("git push elsewhere", false), '?'),
        (steps("git push -u", false), '?'),
        (Run { cwd: "sub".into(), ..steps("git push origin", false) }, '?'),
        (Run { has_input: true, ..steps("cargo test", true) }, '?'),
        (Run { steps: Vec::new(), ..steps("cargo test $(x)", true) }, '?'),
        (impostor, '?'),
    ] {
        assert_eq!(case.verdict(&[Effect::Run(run.clone())]), expected, "{run:?}");
    }
}

fn run(command: &str) -> Effect {
    Effect::Run(plain_run(command))
}

fn read_outside(path: &str, secret: bool) -> Effect {
    let folder = path.rsplit_once('/').unwrap().0.into();
    Effect::ReadOutside { path: path.into(), folder, secret }
}

/// Each effect with its verdict in each of [`MODES`].
fn table() -> Vec<(Effect, &'static str)> {
    vec![
        (Effect::Read { path: "a".into(), secret: false }, "yyyyyy"),
        (Effect::Read { path: ".env".into(), secret: true }, "??????"),
        (write("src/a"), "nn?yyy"),
        (write(".ai-bridge/plan.md"), "ny?yyy"),
        (write(".ai-bridge-not/plan.md"), "nn?yyy"),
        (Effect::Write { path: "src/.env".into(), secret: true, protected: false }, "nn????"),
        (Effect::Write { path: "src/.envrc".into(), secret: false, protected: true }, "nn???y"),
        (read_outside("/etc/hosts", false), "?????y"),
        (read_outside("/etc/key.pem", true), "??????"),
        (Effect::WriteOutside { path: "/tmp/a".into(), secret: false }, "nn???y"),
        (run("make"), "nn???y"),
        (Effect::Run(steps("make", true)), "nn??yy"),
        (Effect::Network { host: "a.example".into() }, "nn???y"),
        (Effect::Reach { path: "/a".into() }, "nn???y"),
        (Effect::ManageProjects, "??????"),
        (Effect::AddProject, "??????"),
        (Effect::Uncertain, "??????"),
    ]
}

#[test]
fn modes_follow_the_table() {
    for (effect, expected) in table() {
        let effects = [effect];
        let verdicts = String::from_iter(MODES.map(|mode| Case::new(mode).verdict(&effects)));
        assert_eq!(verdicts, expected, "{effects:?}");
    }
}

#[test]
fn the_commands_switch_stands_beside_the_mode() {
    for (commands, expected) in [(Commands::Off, "nnnnnn"), (Commands::Unconfined, "nn??yy")] {
        let verdicts = MODES.map(|mode| {
            let mut case = Case::new(mode);
            case.project.commands = commands;
            case.verdict(&[run("make")])
        });
        assert_eq!(String::from_iter(verdicts), expected);
    }
}

#[test]
fn the_clients_own_limits_win_over_full_mode() {
    let verdict = |change: fn(&mut Client)| {
        let mut case = Case::new(Mode::Full);
        change(&mut case.client);
        case.verdict(&[write("a")])
    };
    assert_eq!(verdict(|client| client.projects = Some(vec!["p".into()])), 'y');
    assert_eq!(verdict(|client| client.projects = Some(Vec::new())), 'n');
    assert_eq!(verdict(|client| client.scopes = vec![Scope::Read]), 'n');
    assert_eq!(verdict(|client| client.revoked = true), 'n');
}

#[test]
fn a_command_grant_is_exact() {
    let mut case = Case::new(Mode::Ask);
    assert!(case.grant(&[run("git status")]));
    assert_eq!(case.verdict(&[run("git status")]), 'y');
    for other in [
        run("git status\ntouch x"),
        run("sh -c 'git status'"),
        Effect::Run(Run { cwd: "sub".into(), ..plain_run("git status") }),
        Effect::Run(Run { has_input: true, ..plain_run("git status") }),
    ] {
        assert_eq!(case.verdict(&[other]), '?');
    }
}

#[test]
fn a_folder_grant_stops_at_its_edge() {
    let mut case = Case::new(Mode::Ask);
    assert!(case.grant(&[write("src/a"), write("top"), read_outside("/opt/a", false)]));
    assert_eq!(case.verdict(&[write("src/deep/b"), read_outside("/opt/x/b", false)]), 'y');
    for other in
        [write("src2/a"), write("b"), read_outside("/opt2/a", false), read_outside("/opt/k", true)]
    {
        assert_eq!(case.verdict(&[other]), '?');
    }
}

#[test]
fn a_grant_holds_for_one_client_one_project_and_its_time() {
    let verdict = |change: fn(&mut Case)| {
        let mut case = Case::new(Mode::Ask);
        case.grant(&[write("a")]);
        change(&mut case);
        case.verdict(&[write("a")])
    };
    assert_eq!(verdict(|case| case.now += HOUR - 1), 'y');
    assert_eq!(verdict(|case| case.now += HOUR), '?');
    assert_eq!(verdict(|case| case.now -= 1), '?');
    assert_eq!(verdict(|case| case.client.id = "other".into()), '?');
    assert_eq!(verdict(|case| case.project.id = "other".into()), '?');
}

fn effects() -> impl Strategy<Value = Vec<Effect>> {
    let known: Vec<_> = table().into_iter().map(|(effect, _)| effect).collect();
    let path = "[ab]{1,2}(/[ab]{1,2}){0,2}".prop_map(|path| write(&path));
    prop::collection::vec(prop_oneof![select(known), path], 0..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_plan_is_as_strict_as_its_strictest_effect(mode in select(&MODES), effects in effects()) {
        let case = Case::new(mode);
        let alone: Vec<_> = effects.chunks(1).map(|effect| case.verdict(effect)).collect();
        let strictest = ['n', '?'].into_iter().find(|verdict| alone.contains(verdict));
        prop_assert_eq!(case.verdict(&effects), strictest.unwrap_or('y'));
    }

    #[test]
    fn neither_grants_nor_a_yes_lift_a_refusal(mode in select(&MODES), effects in effects()) {
        let mut case = Case::new(Mode::Ask);
        effects.chunks(1).for_each(|effect| _ = case.grant(effect));
        case.project.mode = mode;
        let refused = Case::new(mode).verdict(&effects) == 'n';
        prop_assert_eq!(case.verdict(&effects) == 'n', refused);
        prop_assert_eq!(approve(case.standing(), &effects).is_err(), refused);
    }

    #[test]
    fn an_offered_grant_covers_its_request(mode in select(&MODES), effects in effects()) {
        let mut case = Case::new(mode);
        let offered = case.grant(&effects);
        prop_assert_eq!(case.verdict(&effects) == 'y', offered);
    }

    #[test]
    fn all_edits_never_covers_a_guarded_file(secret: bool, protected: bool) {
        let mut case = Case::new(Mode::Ask);
        case.add(Rule::Edit { path: String::new() });
        let verdict = case.verdict(&[Effect::Write { path: "a/b".into(), secret, protected }]);
        prop_assert_eq!(verdict == 'y', !secret && !protected);
    }
}
