//! A minimal MCP client, so that the times are the servers' own.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub struct Client {
    way: Way,
    next_id: u64,
}

enum Way {
    Stdio(Child, Box<dyn BufRead>),
    Http { stream: BufReader<TcpStream>, head: String },
}

pub struct Answer {
    pub text: String,
    /// From the request's first byte to the reply's last.
    pub time: Duration,
}

impl Client {
    /// Starts a server, shakes hands and lists its tools.
    pub fn stdio(command: &mut Command) -> Result<Self> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().context("no output")?);
        let mut client = Self { way: Way::Stdio(child, Box::new(output)), next_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        client.request("initialize", hello)?;
        client
            .send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string())?;
        let (tools, _) = client.request("tools/list", json!({}))?;
        ensure!(
            tools["tools"].as_array().is_some_and(|tools| tools.len() > 5),
            "no tools in {tools}"
        );
        Ok(client)
    }

    pub fn http(url: &str, token: &str) -> Result<Self> {
        let host = url.trim_start_matches("http://").trim_end_matches("/mcp");
        let stream = TcpStream::connect(host)?;
        stream.set_nodelay(true)?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n"
        );
        Ok(Self {
            way: Way::Http { stream: BufReader::with_capacity(1 << 16, stream), head },
            next_id: 0,
        })
    }

    pub fn pid(&self) -> Option<u32> {
        match &self.way {
            Way::Stdio(child, _) => Some(child.id()),
            Way::Http { .. } => None,
        }
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Answer> {
        let (result, time) =
            self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        ensure!(result["isError"] != true, "{tool} failed: {result}");
        let texts = result["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| block["text"].as_str());
        Ok(Answer { text: texts.collect(), time })
    }

    fn request(&mut self, method: &str, params: Value) -> Result<(Value, Duration)> {
        self.next_id += 1;
        let message =
            json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params})
                .to_string();
        let start = Instant::now();
        self.send(&message)?;
        loop {
            let bytes = self.receive()?;
            let time = start.elapsed();
            let mut reply: Value = serde_json::from_slice(&bytes)?;
            if reply["id"] == self.next_id && reply["method"].is_null() {
                ensure!(reply["error"].is_null(), "{method} failed: {reply}");
                return Ok((reply["result"].take(), time));
            }
        }
    }

    fn send(&mut self, message: &str) -> Result<()> {
        match &mut self.way {
            Way::Stdio(child, _) => child
                .stdin
                .as_mut()
                .context("no input")?
                .write_all(format!("{message}\n").as_bytes())?,
            Way::Http { stream, head } => {
                stream.get_mut().write_all(
                    format!("{head}Content-Length: {}\r\n\r\n{message}", message.len()).as_bytes(),
                )?;
            }
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match &mut self.way {
            Way::Stdio(_, output) => {
                ensure!(output.read_until(b'\n', &mut bytes)? > 0, "the server has exited")
            }
            Way::Http { stream, .. } => {
                let headers =
                    stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let length = headers
                    .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                    .last();
                bytes.resize(length.context("the reply has no length")?, 0);
                stream.read_exact(&mut bytes)?;
            }
        }
        Ok(bytes)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Way::Stdio(child, _) = &mut self.way {
            _ = child.kill();
            _ = child.wait();
        }
    }
}
