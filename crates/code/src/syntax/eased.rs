//! A file's text at the same offsets, without the forms that its grammar lacks.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock};

use parking_lot::Mutex;
use regex::bytes::{Regex, RegexBuilder};

use crate::Language;

/// Without the braces of `extern "C"` that only C++ sees, and the macro in `class API Name`.
pub(super) fn c(text: &str) -> Cow<'_, [u8]> {
    static UNKNOWN: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| {
        [
            r#"(?-u)__cplusplus(?u:.*)\n\s*(extern "C"\s*\{|\};?)[ \t]*(?u:/.*)?\s*#\s*endif"#,
            r"(?-u)\b(?:class|struct) ([A-Z0-9_]*(?:_[A-Z0-9_]+|API|EXPORT)) [A-Z]\w*(?: final)?\s*[:{]\s*[A-Za-z_/~#]",
        ]
        .map(|pattern| Regex::new(pattern).ok())
    });
    let mut eased = Cow::from(text.as_bytes());
    let found = UNKNOWN.iter().flatten().flat_map(|pattern| pattern.captures_iter(text.as_bytes()));
    for mark in found.filter_map(|found| found.get(1)) {
        fill(&mut eased.to_mut()[mark.range()], b' ');
    }
    eased
}

/// Each form is the first group of its pattern, and gets this byte in every place.
type Forms = &'static [(&'static str, u8)];

const SCRIPT: Forms = &[
    (r"\bimport (defer) \*", b' '),
    (r#"\bexport [^;'"]*from ['"][^'"\n]*['"] (with \{[^}\n]*\})"#, b' '),
];
/// In JSX's text and attributes. In code, the other operator fits as well.
const JSX: Forms = &[(r"(&+)", b'|')];
const TYPESCRIPT: Forms = &[
    (r"(?:[<,]|\*/|\n)\s*(in out|out|in) [A-Z_]", b' '),
    (r"\\\\|(\\`)", b' '),
    (r"[\w)](<\{[^`]*?\}(?:\[\])?\s*>)`", b' '),
    (r"\bexport (type) \*", b' '),
    (r#"\b(import\(['"][^'"\n]*['"]\))\.\w+[<\[]"#, b'_'),
    (r"< (unique)\b", b'_'),
    (r"\b(abstract)\??:", b'_'),
    (r"\bstatic (accessor) ", b' '),
    (r"\bfor \(((?:await )?using) \w+ of", b' '),
    (r"[\n{;}][ \t]+(global) \{", b' '),
];
const RUST: Forms = &[
    // In a macro's pattern.
    (r"(~[~ ]*)[$)]", b'!'),
    (r"\b(safe) (?:fn|static) ", b' '),
    // On a field of a struct's pattern.
    (
        r#"(#\[cfg\((?:[\w =,]|"[^"\n]*"|\((?:[\w =,]|"[^"\n]*")*\))*\)\])\s*(?:ref |mut )*[a-z_]\w*\s*[,:}]"#,
        b' ',
    ),
];
const GO: Forms = &[(r#"\b(new)\((?:[0-9"'`-]|[\w.]+\s*[(+*/-])"#, b'_')];
/// From the first default of a type parameter on.
const PYTHON: Forms =
    &[(r"\b(?:def|class|type) \w+\[[^\]=\n]*(=(?:[^\[\]\n]|\[[^\[\]\n]*\])+)\]", b' ')];
const JAVA: Forms = &[
    (r"\bimport (module) \w", b' '),
    (r"[;}]\s*(super|this)\(", b'_'),
    (r"(@\w+) \.\.\.", b' '),
    (r"\b(?:case|instanceof) ((?:[A-Z]\w*\.)+)[A-Z]\w*\(", b' '),
    (r"\bcase [\w.]+ _((?:, [\w.]+ _)+)", b' '),
];
const C: Forms = &[
    // Macros that take a type, stand before one, or are a loop.
    (r"\bva_arg\([\w*.>-]+, ([\w *]+)\)", b'_'),
    (r"[(,] ?(struct|union) \w+[,)]", b' '),
    (r"\n([A-Z][A-Z0-9_]+) (?:const|unsigned|struct|enum|void|bool|char|int|long|double)\b", b' '),
    (r"\n[ \t]+\w*(?:(?:for|_)each|(?:FOR|_)EACH)\w*\([^;{\n]*\)( )\{", b';'),
    (r"\bcase [\w']+( \.\.\. [\w']+):", b' '),
];
const CPP: Forms = &[
    (r"\w = (\{\})[,)]", b'0'),
    (r"\w(->\*)\w", b'+'),
    (r"\n((?:extern )?template) (?:struct|class) [^{;]*>;", b' '),
    (r"\bdelete ?(\[\]) \*", b' '),
    (r"(?:=|return) (typename) ", b' '),
    (r"\n[ \t]*(Q_OBJECT\b|signals:|Q_SIGNALS:|emit )", b' '),
    (r"(?:public|protected|private) (slots|Q_SLOTS):", b' '),
];
const SWIFT: Forms = &[
    (r"[(:,] ?(\(\))[,)]", b'a'),
    (r"\n[ \t]*(#(?:if|else|endif)[^\n]*)", b' '),
    (r"\b(nonisolated\(unsafe\))", b' '),
];

/// For a text that did not parse as `first`. `None` if it has none of the forms.
pub(super) fn second_try(language: &Language, text: &str, first: &[u8]) -> Option<Vec<u8>> {
    static COMPILED: LazyLock<Mutex<HashMap<&str, Option<Regex>>>> = LazyLock::new(Mutex::default);
    let forms: &[Forms] = match language.id {
        "typescript" => &[SCRIPT, TYPESCRIPT],
        "typescriptreact" => &[SCRIPT, TYPESCRIPT, JSX],
        "javascriptreact" => &[SCRIPT, JSX],
        "rust" => &[RUST],
        "go" => &[GO],
        "python" => &[PYTHON],
        "java" => &[JAVA],
        "c" => &[C],
        "cpp" => &[C, CPP],
        "swift" => &[SWIFT],
        _ => return None,
    };
    let mut eased = first.to_vec();
    for &(pattern, filling) in forms.iter().copied().flatten() {
        let compile = || RegexBuilder::new(pattern).unicode(false).build().ok();
        let pattern = COMPILED.lock().entry(pattern).or_insert_with(compile).clone()?;
        let marks = pattern.captures_iter(text.as_bytes()).filter_map(|found| found.get(1));
        marks.for_each(|mark| fill(&mut eased[mark.range()], filling));
    }
    if language.id == "typescript" {
        part_signatures(text, &mut eased);
    }
    (eased != first).then_some(eased)
}

fn fill(bytes: &mut [u8], filling: u8) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = filling);
}

/// A generic call signature needs more than a line break after the member before it.
fn part_signatures(text: &str, eased: &mut [u8]) {
    let (mut at, mut follows_type) = (0, false);
    for line in text.split_inclusive('\n') {
        let code = line.trim();
        if follows_type && code.starts_with('<') && line.starts_with([' ', '\t']) {
            eased[at] = b';';
        }
        if !code.is_empty() && !code.starts_with(['*', '/']) {
            follows_type = code.ends_with(|c: char| c.is_alphanumeric() || "]})>".contains(c))
                && !code.ends_with("=>");
        }
        at += line.len();
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::problems;

    #[test]
    fn sound_code_that_a_grammar_lacks_is_no_error_and_hides_none() {
        let cases = [
            ("tsx", "const a = b && <a href=\"?x=1&y=2\">R&D, Terms & Conditions</a>;"),
            ("jsx", "const a = b & c ? <p>Q & A</p> : null;"),
            ("tsx", "const A = styled.div<{ $on: boolean }>`color: red;`;"),
            ("ts", "const rows = sql<{ id: number }[]>`select 1`;"),
            ("ts", "export type * from './x';"),
            ("ts", "let a: import('x').Y<string>, b: import('x').Y[];"),
            ("ts", "for (let i = 0; i < unique.length; i++) {}"),
            ("ts", "interface P { abstract: string }"),
            ("ts", "interface A<\n/** Doc. */\nout T = string> {}"),
            ("ts", "class A { static accessor y = 1 }"),
            ("ts", "for (using x of y) {}"),
            ("ts", "declare module 'a' {\n  global {\n    interface B {}\n  }\n}"),
            ("js", "export { x } from './a.json' with { type: 'json' };"),
            ("js", "import defer * as n from 'n';"),
            ("rs", "macro_rules! a { (~ $b:tt) => {}; }"),
            ("rs", "fn a() { let S { #[cfg(unix)] b, c } = s; }"),
            ("rs", "unsafe extern \"C\" { pub safe fn a(); }"),
            ("go", "package a\nvar b, c, d = new(1 + 2), new(f(x)), new([]int)"),
            ("py", "def f[T = int, U: str = str](): pass"),
            ("c", "int f(va_list a) { return *va_arg(a, char *) + of(p, struct a, x); }"),
            ("c", "\nAPI int f(void) {\n  for_each(i, 3) { g(i); }\n}"),
            ("c", "void f() { switch (a) { case 1 ... 3: break; } }"),
            ("swift", "func f() {\n  g()\n  nonisolated(unsafe) let a = b\n}"),
            ("cpp", "void f(A a = {}) { (a->*p)(); delete [] *a; return typename T::x(); }"),
            ("cpp", "\ntemplate struct A<int>;"),
            (
                "cpp",
                "class A {\n Q_OBJECT\npublic:\n A();\nsignals:\n void s();\npublic slots:\n};",
            ),
            ("swift", "func f() { c.resume(returning: ()); g(.success(())) }"),
            ("swift", "switch a {\n#if X\ncase .a: break\n#endif\ndefault: break }"),
            ("java", "import module java.base;"),
            ("java", "class A { A(int x) { check(x); super(x); } }"),
            ("java", "class A { void f(String @Nullable ... a) {} }"),
            (
                "java",
                "class A { int f() { return switch (o) { case U.P(int a) -> a; case B _, C _ -> 0; }; } }",
            ),
        ];
        let errors = |ending, text: String| problems(&format!("a.{ending}"), &text).unwrap().len();
        let wrong = cases.iter().filter(|(ending, text)| {
            errors(ending, format!("{text}\n")) > 0 || errors(ending, format!("{text}\n)\n")) == 0
        });
        assert_eq!(Vec::from_iter(wrong), Vec::<&(&str, &str)>::new());
    }

    #[test]
    fn a_slip_that_is_like_such_code_is_still_an_error() {
        for (path, text) in [
            ("a.py", "COLOURS = [\n  RED = 1,\n]\n"),
            ("a.rs", "fn a() { let S { #[cfg(all(unix)] b } = s; }"),
            ("a.rs", "struct A { a: u8,\n#[cfg(unix)]\n}"),
            ("a.rs", "fn a(x: u8) -> u8 { ~ x }"),
            ("a.tsx", "const a = b & ;"),
            ("a.cpp", "\ntemplate class Foo { int a; };"),
            ("a.c", "void f() {\n  reach(1) { }\n}"),
            ("a.go", "package a\nvar b = new(1 +)\n"),
        ] {
            assert!(!problems(path, text).unwrap().is_empty(), "{text}");
        }
    }
}
