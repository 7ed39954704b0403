//! Checks the marks in `fixtures/`, and that awkward files cost bounded work.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    time::Duration,
};

use deskgate_code::{CodeIndex, Revised, Target, View};
use deskgate_files::Root;
use deskgate_index::{Contents, FileList, Kind, walk};

fn with_view<T>(folder: &Path, is_indexed: bool, work: impl FnOnce(&View<'_>) -> T) -> Option<T> {
    let data = tempfile::tempdir().ok()?;
    let (root, index) = (Root::open(folder, data.path()).ok()?, CodeIndex::new(data.path()));
    let entries = FileList::new(Contents::Project).listing(&root, "");
    if is_indexed {
        index.fill(Root::open(folder, data.path()).ok()?, &entries);
        while index.state(&root, &entries).is_building {
            std::thread::yield_now();
        }
    }
    Some(work(&View::new(
        &index,
        &root,
        &entries,
        &|_| Err("none".to_owned()),
        Duration::from_secs(600),
    )))
}

/// A view of a project with these files, each a name and a text.
fn with_files<T>(files: &[(&str, &str)], work: impl FnOnce(&View<'_>) -> T) -> Option<T> {
    let temp = tempfile::tempdir().ok()?;
    files.iter().try_for_each(|(name, text)| fs::write(temp.path().join(name), text)).ok()?;
    with_view(temp.path(), true, work)
}

fn named(symbol: &str) -> Target {
    Target { symbol: Some(symbol.to_owned()), ..Target::default() }
}

/// By the mark's name, the places that declare it or use it.
fn marks(folder: &Path, sign: char) -> Option<BTreeMap<String, Vec<Target>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    let entries = walk(&Root::open(folder, Path::new("/none")).ok()?, "", None);
    for entry in entries.iter().filter(|entry| entry.kind == Kind::File) {
        for (line, text) in (1..).zip(fs::read_to_string(folder.join(&*entry.path)).ok()?.lines()) {
            let Some((code, comment)) =
                ["  # ", " // ", " /* "].iter().find_map(|start| text.split_once(start))
            else {
                continue;
            };
            for mark in comment.split(' ').filter_map(|word| word.strip_prefix(sign)) {
                let name = mark.trim_suffix("#2");
                // The last one outside a string.
                let at = code
                    .rmatch_indices(name)
                    .map(|(at, _)| at)
                    .find(|at| !code[..*at].ends_with('"'))?;
                let column = Some(code[..at].chars().count() as u32 + 2);
                all.entry(mark.to_owned()).or_default().push(Target {
                    symbol: None,
                    path: Some(entry.path.to_string()),
                    line: Some(line),
                    column,
                });
            }
        }
    }
    Some(all)
}

fn place(target: &Target) -> String {
    format!("{}:{}", target.path.as_deref().unwrap_or_default(), target.line.unwrap_or_default())
}

/// The places in a reply of `uses`. One that is only likely keeps its sign.
fn places(reply: &str) -> BTreeSet<String> {
    let (mut file, mut all) = ("", BTreeSet::new());
    for line in reply.lines().skip(1) {
        match line.split_whitespace().next().filter(|_| line.starts_with(' ')) {
            Some(word) if word.starts_with(char::is_numeric) => {
                _ = all.insert(format!("{file}:{}", word.trim_end_matches(':')))
            }
            Some(_) => {}
            None => file = line,
        }
    }
    all
}

#[test]
fn each_use_leads_to_its_declaration_and_back() {
    let (mut wrong, mut languages) = (BTreeSet::new(), 0);
    let folders =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap();
    for folder in folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let (declared, used) = (marks(&folder, '=').unwrap(), marks(&folder, '>').unwrap());
        assert!(
            declared.len() > 2 && declared.keys().eq(used.keys()),
            "{folder:?}: {:?} {:?}",
            declared.keys(),
            used.keys()
        );
        languages += 1;
        for (is_indexed, (name, uses)) in [false, true]
            .into_iter()
            .flat_map(|is_indexed| used.iter().map(move |mark| (is_indexed, mark)))
        {
            let declaration = &declared[name][0];
            let check = |view: &View<'_>| {
                let reply = view.uses(declaration, 0, 100).unwrap_or_else(|error| error.message);
                if places(&reply) != uses.iter().map(place).collect() {
                    wrong.insert(format!("{name} at {}: {reply}", place(declaration)));
                }
                for target in uses {
                    let reply =
                        view.definition(target, false).unwrap_or_else(|error| error.message);
                    let found = reply
                        .split_once(" at ")
                        .and_then(|(_, rest)| rest.split(['-', '\n']).next());
                    if found != Some(&place(declaration)) || reply.contains("a guess") {
                        wrong.insert(format!("{name} from {}: {reply}", place(target)));
                    }
                }
            };
            with_view(&folder, is_indexed, check).unwrap();
        }
    }
    assert!(wrong.is_empty(), "{}", Vec::from_iter(wrong).join("\n\n"));
    assert_eq!(languages, 11);
}

#[test]
fn awkward_files_are_left_out_or_cut_short() {
    let temp = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| fs::write(temp.path().join(name), text).unwrap();
    write("plain.js", "export function wanted() {}\n".to_owned());
    write("minified.js", "function wanted(){};".repeat(20_000));
    write("line.py", format!("wanted = '{}'", "a".repeat(20 << 20)));
    write("nested.ts", format!("const a = {}1{};", "[\n".repeat(8000), "]\n".repeat(8000)));
    write("blocks.rs", format!("fn a() {}{}", "{\n".repeat(8000), "}\n".repeat(8000)));
    write(
        "chain.ts",
        format!("import {{ wanted }} from './plain';\nwanted(){};", "\n.next()".repeat(8000)),
    );
    write(
        "a.py",
        "from b import *\nfrom b import B\nclass A(B): pass\nA().missing\nnowhere\n".to_owned(),
    );
    write("b.py", "from a import *\nfrom a import A\nclass B(A): pass\n".to_owned());
    write("own.js", "module.exports = function own() { return require('./own'); };".to_owned());
    write("c.js", "module.exports = require('./d');\nrequire('./own').lost;".to_owned());
    write("d.js", "module.exports = require('./c');\nrequire('./c').lost;".to_owned());
    #[cfg(unix)]
    std::os::unix::fs::symlink(".", temp.path().join("loop")).unwrap();
    let check = |view: &View<'_>| {
        let named = named("wanted");
        let reply = view.definition(&named, true).unwrap();
        assert!(
            reply.starts_with("function wanted at plain.js:1")
                && reply.contains("2 files are too large or minified"),
            "{reply}"
        );
        assert!(view.uses(&named, 0, 10).unwrap().contains("chain.ts"));
        let at = |path: &str, line, column| Target {
            symbol: None,
            path: Some(path.to_owned()),
            line: Some(line),
            column: Some(column),
        };
        assert!(
            view.definition(&at("a.py", 4, 6), false).unwrap_err().message.contains("no missing")
        );
        assert!(view.definition(&at("a.py", 5, 1), false).unwrap().contains("not declared"));
        assert!(view.definition(&at("chain.ts", 20_000, 3), false).is_err());
        assert!(view.definition(&at("c.js", 2, 19), false).is_err());
        assert!(view.definition(&at("d.js", 2, 17), false).is_err());
        assert!(view.outline("blocks.rs", true).unwrap().contains("fn a()"));
    };
    with_view(temp.path(), true, check).unwrap();
}

#[test]
fn uses_under_other_names_are_found_and_those_in_components_are_owned_up_to() {
    let temp = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(temp.path().join(name), text).unwrap();
    write("page.ts", "export default function () {}\nexport function title() {}\n");
    write("app.ts", "import Home from './page';\nHome();\n");
    write("old.js", "const { title: head } = require('./page');\nhead();\n");
    write("base.js", "class Base {}\nmodule.exports = Base;\n");
    write("kinds.js", "const Top = require('./base');\nexport default class extends Top {}\n");
    write("A.vue", "<script setup>\nimport { title } from './page';\n</script>\n");
    write("B.vue", "<p>subtitle</p>\n");
    let check = |view: &View<'_>| {
        let target = |name: &str, path: &str| Target {
            symbol: Some(name.to_owned()),
            path: Some(path.to_owned()),
            ..Target::default()
        };
        let uses = |name| view.uses(&target(name, "page.ts"), 0, 10).unwrap();
        let reply = view.definition(&target("Base", "base.js"), true).unwrap();
        assert!(reply.contains("class default at kinds.js:2"), "{reply}");
        assert_eq!(Vec::from_iter(places(&uses("default"))), ["app.ts:1", "app.ts:2"]);
        let reply = uses("title");
        assert_eq!(Vec::from_iter(places(&reply)), ["old.js:1", "old.js:2"]);
        assert!(
            reply.ends_with("1 component file with title in the text, such as A.vue]"),
            "{reply}"
        );
    };
    with_view(temp.path(), true, check).unwrap();
}

#[test]
fn scripts_export_in_many_ways() {
    let cases = [
        ("module.exports = () => {};", "const a = require('./lib');", "exports"),
        ("function b() {}\nmodule.exports = { a: b };", "const { a } = require('./lib');", "b"),
        ("function b() {}\nexports.a = b;", "const { a } = require('./lib');", "b"),
        ("function b() {}\nexport { b as default };", "import a from './lib';", "b"),
        ("export default function b() {}", "import { default as a } from './lib';", "b"),
        ("export function b() {}", "import { a } from './renaming'; other.b();", "b"),
        ("export default function b() {}", "import a from './passing';", "b"),
        ("function b() {}\nexport default b as Kind;", "import a from './lib';", "b"),
        ("export default slice.reducer;", "import a from './lib';", "default"),
    ];
    for ((library, import, name), ending) in cases.iter().flat_map(|own| [(own, "js"), (own, "ts")])
    {
        let temp = tempfile::tempdir().unwrap();
        let path = if library.contains("as Kind") { "lib.ts" } else { &format!("lib.{ending}") };
        let write = |name: &str, text: &str| fs::write(temp.path().join(name), text).unwrap();
        write(path, library);
        write(&format!("app.{ending}"), &format!("{import}\na();"));
        write(&format!("renaming.{ending}"), "export { b as a } from './lib';");
        write(&format!("passing.{ending}"), "export { default } from './lib';");
        let (symbol, path) = (Some((*name).to_owned()), Some(path.to_owned()));
        let uses =
            |view: &View<'_>| view.uses(&Target { symbol, path, ..Target::default() }, 0, 10);
        let reply =
            with_view(temp.path(), true, uses).unwrap().unwrap_or_else(|error| error.message);
        assert!(
            places(&reply).contains(&format!("app.{ending}:2")),
            "{library} in {ending}: {reply}"
        );
    }
}

#[test]
fn a_function_that_is_assigned_to_an_object_is_its_method() {
    let files = [
        ("a.js", "var res = make();\nres.sendStatus = function () {};"),
        ("b.js", "get((req, res) => res.sendStatus(200));"),
    ];
    let reply = with_files(&files, |view| view.uses(&named("sendStatus"), 0, 10).unwrap()).unwrap();
    assert!(reply.contains("method res.sendStatus at a.js:2") && reply.contains("b.js"), "{reply}");
}

#[test]
fn the_syntax_of_a_whole_folder_is_checked() {
    let temp = tempfile::tempdir().unwrap();
    for number in 100..180 {
        let text = if number < 179 { "a = 1\n" } else { "a = (\n" };
        fs::write(temp.path().join(format!("{number}.py")), text).unwrap();
    }
    let check = |view: &View<'_>| view.diagnostics(&[String::new()], false).unwrap();
    let reply = with_view(temp.path(), false, check).unwrap();
    assert!(reply.starts_with("1 syntax error in 80 checked files\n179.py:1"), "{reply}");
}

#[test]
fn a_symbol_that_no_test_names_leads_to_the_tests_of_its_file() {
    let files = [
        ("cart.py", "class Cart:\n    def __mul__(self, n): pass\n"),
        ("test_cart.py", "from cart import Cart\nCart() * 2\n"),
    ];
    let reply = with_files(&files, |view| view.context(&named("__mul__")).unwrap()).unwrap();
    assert!(reply.contains("are in test_cart.py\n") && reply.contains("operator"), "{reply}");
}

#[test]
fn everyday_idioms_are_uses() {
    // Just the lines that end in `!` use the symbol.
    let cases: &[(&str, &[(&str, &str)])] = &[
        (
            "Cart::Cart",
            &[
                ("a.hpp", "struct Cart { Cart(int); };"),
                (
                    "b.cpp",
                    "void f(Cart *p) {\nCart a(1); //!\nCart b{2}; //!\nCart c(p); //!\nCart *d;\nextern Cart e;\nstd::make_unique<Cart>(3); //!\n}",
                ),
            ],
        ),
        (
            "slug",
            &[
                ("a.swift", "extension String { func slug() -> String { self } }"),
                ("b.swift", "func a(s: String) { s.slug() } //!"),
            ],
        ),
        (
            "Mode.busy",
            &[(
                "a.swift",
                "enum Mode { case busy(Int) }\nfunc a(m: Mode) { switch m {\ncase .busy(let n): break } //!\nif case .busy = m {} //!\n}",
            )],
        ),
        ("Item.init", &[("a.swift", "class Item { init() {} }\nlet a = Item() //!")]),
        (
            "done",
            &[("a.swift", "struct A { var done: Bool }\nlet a = A(done: true) //!\nf(done: 1)")],
        ),
        (
            "Order.Total",
            &[(
                "Order.cs",
                "class Total {}\nrecord Order(Total Total);\nclass B {\nOrder A() => new() { Total = 1 }; //!\nbool C(Order o) => o is { Total: 1 }; //!\nobject D(Order[] l) => from o in l select o.Total; //!\nobject E(Order o) => o with { Total = 1 }; //!\nobject F() => new Order(Total: 1); //!\n}",
            )],
        ),
        (
            "Customer",
            &[
                ("a.cs", "class Customer {}"),
                ("b.cs", "class Order { Customer Customer { get; } } //!"),
            ],
        ),
        (
            "AuditAttribute",
            &[("a.cs", "class AuditAttribute {}"), ("b.cs", "[Audit] class B { //!\nAudit a; }")],
        ),
        (
            "Slug",
            &[
                ("a.cs", "static class E { static string Slug(this string s) => s; }"),
                ("b.cs", "class B { string F(string s) => s.Slug(); } //!"),
            ],
        ),
        (
            "add",
            &[
                ("h.ts", "export function useCart() { function add() {}; return { add }; } //!"),
                (
                    "u.ts",
                    "import { useCart } from './h';\nfunction a() {\nconst { add } = useCart(); //!\nadd(); //!\n}\nfunction b(add) { add(); }",
                ),
            ],
        ),
        (
            "api.get",
            &[("a.js", "const api = { get() {} };\nconst { get: load } = api; //!\nload(); //!")],
        ),
        (
            "routes",
            &[
                ("r.js", "module.exports = function routes() {};"),
                ("a.js", "require('./r')(app); //!\nrequire('./a')(app);"),
            ],
        ),
        (
            "ring",
            &[
                ("b.js", "exports.ring = function () {};"),
                ("i.js", "module.exports = { bell: require('./b'), ...require('./b') };"),
                ("a.js", "const i = require('./i');\ni.bell.ring(); //!\ni.ring(); //!"),
            ],
        ),
        (
            "walk",
            &[(
                "a.js",
                "function Cat() {}\nObject.assign(Cat.prototype, { walk() {} });\nnew Cat().walk(); //!",
            )],
        ),
        ("A.constructor", &[("a.js", "class A { constructor() {} }\nnew A(); //!\nuse(A);")]),
        (
            "A.__init__",
            &[(
                "a.py",
                "class A:\n  def __init__(self): pass\nclass B(A): pass\nclass C(A):\n  def __init__(self): pass\nA() #!\nB() #!\nC()",
            )],
        ),
        ("LIMIT", &[("a.py", "LIMIT = 3\ndef f(LIMIT=LIMIT): #!\n  return LIMIT")]),
        ("A.age", &[("a.py", "class A:\n  age: int\nmatch a:\n  case A(age=3): pass #!")]),
        (
            "db",
            &[
                (
                    "conftest.py",
                    "@pytest.fixture(\n  scope='module',\n)\ndef db(): pass\n@fixture\ndef user(db): pass #!",
                ),
                ("test_a.py", "def test_a(db): pass #!\ndef helper(db): pass"),
            ],
        ),
        (
            "It.Qty",
            &[(
                "a.go",
                "package a\ntype It struct{ Qty int }\nvar a = []It{{Qty: 1}} //!\nvar b = map[string]*It{\"a\": {Qty: 1}} //!\nvar c = []struct{ Qty int }{{Qty: 1}}",
            )],
        ),
        (
            "It.Weigh",
            &[(
                "a.go",
                "package a\ntype It struct{}\nfunc (i It) Weigh() {}\nfunc f(a any) { switch v := a.(type) {\ncase It: v.Weigh() //!\n} }",
            )],
        ),
        (
            "count",
            &[(
                "A.java",
                "class A { int count() {}\nvoid f() { int count = 1;\ng(count()); //!\ng(count); } }",
            )],
        ),
        (
            "U.id",
            &[(
                "U.java",
                "class U { int id() {}\nvoid f(Object o) {\nif (o instanceof U a) a.id(); //!\nswitch (o) {\ncase U b -> b.id(); //!\ncase String b -> b.id(); } } }",
            )],
        ),
        (
            "Tag.val",
            &[("A.java", "@interface Tag { String val(); }\n@Tag(val = \"a\") //!\nclass A {}")],
        ),
        (
            "Ext.shout",
            &[(
                "a.rs",
                "trait Ext { fn shout(&self); }\nimpl Ext for str { fn shout(&self) {} }\nfn a(s: &str) { s.shout() } //!",
            )],
        ),
        (
            "Pt.x",
            &[(
                "a.rs",
                "struct Pt { x: u8 }\nfn a() {\nvec![Pt { x: 1 }]; //!\nvec![Other { x: 1 }];\n}",
            )],
        ),
    ];
    let check = |(symbol, files): &(&str, &[(&str, &str)])| {
        let marked = files.iter().flat_map(|(name, text)| {
            let lines = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with('!'));
            lines.map(move |(number, _)| format!("{name}:{number}"))
        });
        let reply = with_files(files, |view| view.uses(&named(symbol), 0, 20))
            .unwrap()
            .unwrap_or_else(|error| error.message);
        let found: BTreeSet<_> =
            places(&reply).iter().map(|place| place.replace('?', "")).collect();
        (found != marked.collect()).then(|| format!("{symbol}: {reply}\n"))
    };
    assert_eq!(cases.iter().filter_map(check).collect::<String>(), "");
}

#[test]
fn a_review_counts_decorators_and_export_lists() {
    let review = |files: &[(&str, &str)], before: &str| {
        let changes = [Revised { path: files[0].0.to_owned(), before: Some(before.to_owned()) }];
        with_files(files, |view| view.review(&changes))
            .unwrap()
            .map_or_default(|impact| impact.text)
    };
    let guarded = "@needs(\n    'admin',\n)\ndef load(): pass\ndef other(): pass\n";
    let files = [("a.py", &*guarded.replace("admin", "guest")), ("b.py", "from a import load\n")];
    assert!(review(&files, guarded).starts_with("\nChanged symbols: load\nDependents: b.py"));
    assert_eq!(review(&files, &format!("# Note.\n{}", files[0].1)), "");
    for (before, user) in [
        (
            "function a() {}\nfunction b() {}\nmodule.exports = { a, b };",
            "const { b } = require('./i');",
        ),
        ("export { a, b } from './m';", "import { b } from './i';"),
    ] {
        let files =
            [("i.js", &*before.replace("a, b", "a")), ("u.js", user), ("m.js", "export let a, b;")];
        let reply = review(&files, before);
        assert!(
            reply.contains("b (no longer exported)") && reply.contains("still used: b at u.js:1"),
            "{reply}"
        );
    }
    for moved in ["export function b() {}", "export * from './m';"] {
        assert!(!review(&[("i.js", moved)], "export { b } from './m';").contains("no longer"));
    }
}

#[test]
fn a_parameter_that_names_no_fixture_is_a_local() {
    let files = [("a.py", "def test_link(host):\n    return host\n")];
    let target =
        Target { symbol: None, path: Some("a.py".into()), line: Some(1), column: Some(16) };
    let reply = with_files(&files, |view| view.uses(&target, 0, 10).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(places(&reply)), ["a.py:2"]);
}
