//! `deskgate call`: one tool call, made as any local client makes it.

use std::{
    io::{self, BufRead, Write},
    process::ExitCode,
};

use deskgate_api::{IoContext, Result, ToolSet, bail, error, limits::REQUEST_BYTES, visible};
use deskgate_platform::DataDir;
use deskgate_server::{LocalOptions, connect_mcp, too_large};
use serde_json::{Map, Value, json};

use crate::show::Output;

pub fn run(data: &DataDir, tool: &str, arguments: &str, out: Output) -> Result<ExitCode> {
    let text = if arguments == "-" {
        io::read_to_string(io::stdin()).about("Standard input")?
    } else {
        arguments.to_owned()
    };
    let arguments: Map<String, Value> = serde_json::from_str(&text).map_err(|cause| {
        error!(
            InvalidArgument,
            "The arguments are not a JSON object: {cause}. Try '{{\"path\": \"README.md\"}}'."
        )
    })?;
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let mut line = format!("{request}\n");
    if line.len() > REQUEST_BYTES {
        return Err(too_large());
    }
    let options = LocalOptions {
        client: "terminal".to_owned(),
        read_only: false,
        tools: Some(ToolSet::Full),
        folder: std::env::current_dir().ok(),
    };
    let (mut reader, mut writer) = connect_mcp(data, &options)?;
    writer.write_all(line.as_bytes()).about("The server")?;
    line.clear();
    reader.read_line(&mut line).about("The server")?;
    let Some(result) =
        serde_json::from_str::<Value>(&line).ok().and_then(|reply| reply.get("result").cloned())
    else {
        bail!(
            Unavailable,
            "The server stopped before it answered. Check `deskgate activity` before you repeat the call."
        );
    };
    out.report(&result, |result| {
        if result["content"][1].is_object() {
            eprintln!("The reply also has an attachment, which --json prints.");
        }
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        if io::IsTerminal::is_terminal(&io::stdout()) { visible(text) } else { text.to_owned() }
    });
    Ok(if result["isError"] == true { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
