//! What the code tools share.

use deskgate_api::Result;
use deskgate_code::Target;

use crate::planner::Planner;

/// Declares a tool's arguments: those that name a symbol, and then its own.
macro_rules! targeted {
    ($(#[$doc:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// Such as `total` or `Cart.total`. Or give path and line.
            symbol: Option<String>,
            /// With symbol, the file or folder that tells namesakes apart.
            path: Option<String>,
            line: Option<u32>,
            column: Option<u32>,
            $($own)*
        }

        impl $name {
            fn target(&self) -> deskgate_code::Target {
                deskgate_code::Target { symbol: self.symbol.clone(), path: self.path.clone(), line: self.line, column: self.column }
            }
        }
    };
}
pub(super) use targeted;

/// With its path as the index has it.
pub(super) fn located(planner: &Planner<'_>, target: Target) -> Result<Target> {
    Ok(Target { path: target.path.map(|path| planner.inside(&path)).transpose()?, ..target })
}

pub(super) fn summary(target: Target) -> String {
    let line = target.line.map(|line| format!("line {line}"));
    [target.symbol, target.path, line].into_iter().flatten().collect::<Vec<_>>().join(", ")
}
