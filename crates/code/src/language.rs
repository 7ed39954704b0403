//! The table of languages.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use tree_sitter::{Language as Grammar, Query};

use crate::extract::Capture;

pub struct Language {
    pub name: &'static str,
    pub(crate) family: Family,
    extensions: &'static [&'static str],
    pub grammar: fn() -> Grammar,
    pub(crate) queries: &'static [&'static str],
    /// The name that a language server knows it by.
    pub(crate) id: &'static str,
}

/// Languages that can use each other's symbols, and so share their rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    Script,
    Python,
    Go,
    Rust,
    Swift,
    Java,
    CSharp,
    C,
}

/// How far a top-level name is known without an import.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sight {
    File,
    Folder,
    Project,
}

pub(crate) struct Compiled {
    pub query: Query,
    /// By the query's own numbers.
    pub captures: Vec<Option<Capture>>,
}

macro_rules! language {
    ($name:literal, $id:literal, $family:ident, $grammar:expr, $extensions:expr, $($query:literal),+) => {
        Language {
            name: $name,
            id: $id,
            family: Family::$family,
            extensions: &$extensions,
            grammar: || $grammar.into(),
            queries: &[$(include_str!(concat!("../queries/", $query, ".scm"))),+],
        }
    };
}

#[rustfmt::skip]
pub(crate) static LANGUAGES: [Language; 11] = [
    language!("TypeScript", "typescript", Script, tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["ts", "mts", "cts"], "ecma", "typescript"),
    language!("TSX", "typescriptreact", Script, tree_sitter_typescript::LANGUAGE_TSX, ["tsx"], "ecma", "typescript", "jsx"),
    language!("JavaScript", "javascriptreact", Script, tree_sitter_javascript::LANGUAGE, ["js", "jsx", "mjs", "cjs"], "ecma", "javascript", "jsx"),
    language!("Python", "python", Python, tree_sitter_python::LANGUAGE, ["py", "pyi"], "python"),
    language!("Go", "go", Go, tree_sitter_go::LANGUAGE, ["go"], "go"),
    language!("Rust", "rust", Rust, tree_sitter_rust::LANGUAGE, ["rs"], "rust"),
    language!("Swift", "swift", Swift, tree_sitter_swift::LANGUAGE, ["swift"], "swift"),
    language!("Java", "java", Java, tree_sitter_java::LANGUAGE, ["java"], "java"),
    language!("C#", "csharp", CSharp, tree_sitter_c_sharp::LANGUAGE, ["cs"], "csharp"),
    language!("C", "c", C, tree_sitter_c::LANGUAGE, ["c", "h"], "c"),
    language!("C++", "cpp", C, tree_sitter_cpp::LANGUAGE, ["cc", "cpp", "cxx", "hh", "hpp", "hxx"], "c", "cpp"),
];

impl Language {
    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = path.rsplit_once('.')?;
        LANGUAGES.iter().find(|language| language.extensions.contains(&extension))
    }

    /// A `.h` file can be C or C++, which only its text tells.
    pub(crate) fn for_text(path: &str, text: &str) -> Option<&'static Self> {
        static CPP: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?m)^(namespace |class |template ?<|public:)|std::").ok()
        });
        let is_cpp = path.ends_with(".h") && CPP.as_ref().is_some_and(|cpp| cpp.is_match(text));
        Self::of(if is_cpp { ".hpp" } else { path })
    }

    /// Compiling takes up to a third of a second, so it waits for the first file.
    pub(crate) fn compiled(&'static self) -> Option<&'static Compiled> {
        static ALL: [OnceLock<Option<Compiled>>; LANGUAGES.len()] = [const { OnceLock::new() }; _];
        let index = LANGUAGES.iter().position(|language| std::ptr::eq(language, self))?;
        let compile = || {
            let query = Query::new(&(self.grammar)(), &self.queries.concat())
                .inspect_err(|error| deskgate_platform::warn!("{}: {error}", self.name))
                .ok()?;
            let captures = query.capture_names().iter().map(|name| Capture::named(name)).collect();
            Some(Compiled { query, captures })
        };
        ALL[index].get_or_init(compile).as_ref()
    }
}

impl Family {
    pub fn sight(self) -> Sight {
        match self {
            Family::Script | Family::Python | Family::Rust => Sight::File,
            Family::Go | Family::Java => Sight::Folder,
            Family::Swift | Family::CSharp | Family::C => Sight::Project,
        }
    }

    /// Whether a method can use its type's members by their bare names.
    pub fn has_implicit_self(self) -> bool {
        matches!(self, Family::Swift | Family::Java | Family::CSharp | Family::C)
    }

    /// Whether a type can get members outside its declaration.
    pub fn has_extensions(self) -> bool {
        !matches!(self, Family::Python | Family::Java)
    }

    /// Whether `name` stands for the enclosing type or its instance.
    pub fn is_self(self, name: &str) -> bool {
        match self {
            Family::Python => matches!(name, "self" | "cls" | "Self"),
            Family::Rust | Family::Swift => matches!(name, "self" | "Self"),
            Family::Script | Family::Java | Family::CSharp | Family::C => name == "this",
            Family::Go => false,
        }
    }

    pub fn is_super(self, name: &str) -> bool {
        name == if self == Family::CSharp { "base" } else { "super" } && self != Family::Rust
    }

    /// Whether code in other packages can use a declaration. `head` runs from the start of its line to its name.
    pub fn is_public(self, head: &str, name: &str, is_member: bool) -> bool {
        let says = |word: &str| head.split([' ', '\t', '\n']).any(|own| own == word);
        match self {
            Family::Script if is_member => !says("private") && !name.starts_with('#'),
            Family::Script => says("export") || head.contains("exports."),
            Family::Python => !name.starts_with('_') || name.ends_with("__"),
            Family::Go => name.starts_with(char::is_uppercase),
            Family::Rust => says("pub"),
            Family::Swift => says("public") || says("open"),
            Family::Java | Family::CSharp => says("public") || says("protected"),
            Family::C => is_member || !says("static"),
        }
    }

    /// Whether the standard library has a member of this name, which makes a guess worthless.
    pub fn is_everyday(self, name: &str) -> bool {
        let names = match self {
            Family::Python => include_str!("../queries/python.words"),
            Family::Rust => include_str!("../queries/rust.words"),
            _ => include_str!("../queries/other.words"),
        };
        names.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
    }
}

/// Whether a file holds tests, by the conventions of these languages.
pub fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    folders.split('/').any(|folder| {
        matches!(folder, "tests" | "Tests" | "__tests__" | "spec" | "e2e")
            || folder.ends_with(".Tests")
    }) || folders.starts_with("test/")
        || folders == "test"
        || folders.contains("src/test/")
        || stem.starts_with("test_")
        || matches!(stem, "tests" | "conftest")
        || ["_test", "_tests", ".test", ".spec", "Test", "Tests"]
            .iter()
            .any(|end| stem.ends_with(end))
}

pub(crate) fn is_component(path: &str) -> bool {
    [".vue", ".svelte", ".astro"].iter().any(|end| path.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_compiles_and_has_only_known_captures() {
        let problems = LANGUAGES.iter().filter_map(|language| {
            let unknown = |name: &&&str| !name.starts_with('_') && Capture::named(name).is_none();
            match Query::new(&(language.grammar)(), &language.queries.concat()) {
                Ok(query) => {
                    query.capture_names().iter().find(unknown).map(|name| (*name).to_owned())
                }
                Err(error) => Some(format!("{}: {error}", language.name)),
            }
        });
        assert_eq!(problems.collect::<Vec<_>>().join("\n"), "");
    }
}
