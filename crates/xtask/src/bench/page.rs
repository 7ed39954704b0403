//! The row for a page snapshot with its picture, beside Playwright MCP.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    calls::time,
    stage::{Deskgate, Stage, scratch},
    table::{Figure, Table, median},
};

pub fn rows(stage: &Stage, table: &mut Table) -> Result<()> {
    let (listener, project) = (TcpListener::bind("127.0.0.1:0")?, scratch()?);
    let url = format!("http://{}/", listener.local_addr()?);
    let rows: String = (0..200)
        .map(|row| {
            format!(
                "<tr><td>Order {row}<td>Customer {}<td>{}.50<td><button>Edit</button>",
                row * 7 % 31,
                row * 13
            )
        })
        .collect();
    let page = format!(
        "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<!doctype html><title>Orders</title><h1>Orders</h1><table>{rows}</table>"
    );
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let page = page.clone();
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(page.as_bytes())
            });
        }
    });

    let (mut playwright, mut their_bytes) = (stage.playwright()?, 0);
    playwright.call("browser_navigate", json!({"url": url}))?;
    let theirs = median(20, |_| {
        let tree = playwright.call("browser_snapshot", json!({}))?;
        ensure!(tree.text.contains("Order 199"), "{}", tree.text);
        their_bytes = tree.text.len();
        Ok(tree.time + playwright.call("browser_take_screenshot", json!({"type": "jpeg"}))?.time)
    })?;
    drop(playwright);

    let (deskgate, mut our_bytes) = (Deskgate::new(project.path(), "full")?, 0);
    for (transport, mut client) in deskgate.clients()? {
        let first = client.call(
            "frontend_session_start",
            json!({"url": url, "viewport": {"width": 1280, "height": 720}}),
        )?;
        let id = json!({"id": first.text.split(' ').next().context("no id")?});
        let ours = time(&mut client, 20, "frontend_snapshot", id.clone(), "Order 199")?;
        table.beats(
            &format!("Page snapshot with picture, 200 rows, {transport}"),
            ours,
            "Playwright MCP",
            theirs,
            Some(2.0),
        );
        our_bytes = client.call("frontend_snapshot", id.clone())?.text.len();
        client.call("frontend_session_stop", id)?;
    }
    let [ours, theirs] = [our_bytes, their_bytes].map(|bytes| Figure(bytes as f64 / 1000.0, "kB"));
    table.beats("Text of that snapshot", ours, "Playwright MCP", theirs, Some(2.0));
    Ok(())
}
