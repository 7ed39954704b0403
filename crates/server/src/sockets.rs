//! The two local sockets. Each carries lines of JSON, and turns away the processes of jobs.

use std::{io, sync::Arc, time::Duration};

use deskgate_api::{Request, Result, Route, ServerRequest, bail, error, limits::REQUEST_BYTES};
use deskgate_gate::{Entrance, LocalOptions, json};
use deskgate_platform::ipc::{Connection, Listener};
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage},
    service::serve_directly_with_ct,
    transport::{Transport, async_rw::AsyncRwTransport},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    control::Control,
    mcp::{Auth, Handler},
    traffic::Traffic,
};

pub(crate) async fn serve_owner(listener: Listener, entrance: Entrance, control: Arc<Control>) {
    loop {
        tokio::spawn(owner_connection(accept(&listener).await, entrance.clone(), control.clone()));
    }
}

pub(crate) async fn serve_mcp(listener: Listener, entrance: Entrance, traffic: Arc<Traffic>) {
    loop {
        tokio::spawn(mcp_connection(accept(&listener).await, entrance.clone(), traffic.clone()));
    }
}

async fn accept(listener: &Listener) -> Connection {
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            // Usually the process is out of descriptors, which passes.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn owner_connection(
    connection: Connection,
    entrance: Entrance,
    control: Arc<Control>,
) -> io::Result<()> {
    let Connection { reader, mut writer, pid } = connection;
    let mut reader = BufReader::new(reader);
    let admitted = blocking(move || match entrance.is_from_job(pid) {
        Some(false) => Ok(()),
        Some(true) => Err(crate::link::from_job()),
        None => bail!(
            Refused,
            "The server cannot tell which process this is. Run it beside the server."
        ),
    });
    let admitted = admitted.await;
    let (mut attendance, mut testing) = (None, None);
    while let Some(request) = receive::<Request>(&mut reader).await? {
        let reply = match admitted.clone().and(request) {
            Err(error) => Err(error),
            Ok(Request::Server(ServerRequest::Watch { seen, by })) => {
                attendance = attendance.or_else(|| by.map(|by| control.owner.attend(by)));
                let mut revisions = control.owner.revisions();
                let changed = async {
                    revisions.wait_for(|now| Some(*now) != seen).await.map(|now| *now).ok()
                };
                tokio::select! {
                    revision = changed => json(revision),
                    // A watcher says nothing while it waits, so this is its end.
                    _ = reader.fill_buf() => return Ok(()),
                }
            }
            Ok(Request::Server(ServerRequest::OnlyReads)) => {
                testing.get_or_insert_with(|| control.owner.allow_only_reads());
                Ok(serde_json::Value::Null)
            }
            Ok(request) => {
                let control = control.clone();
                blocking(move || control.handle(request)).await
            }
        };
        send(&mut writer, &reply).await?;
    }
    Ok(())
}

/// After one line each way that says who the client is, the connection carries plain MCP.
async fn mcp_connection(
    connection: Connection,
    entrance: Entrance,
    traffic: Arc<Traffic>,
) -> io::Result<()> {
    let Connection { reader, mut writer, pid } = connection;
    let mut reader = BufReader::new(reader);
    let Some(options) = receive::<LocalOptions>(&mut reader).await? else { return Ok(()) };
    // A job could otherwise come back as a client with more rights than the one that started it.
    let requester = blocking(move || match entrance.is_from_job(pid) {
        Some(true) => Err(crate::link::from_job()),
        _ => entrance.local(options?),
    });
    let requester = requester.await;
    send(&mut writer, &requester.as_ref().map(drop)).await?;
    let Ok(requester) = requester else { return Ok(()) };
    let closed = CancellationToken::new();
    let inner = AsyncRwTransport::new(reader, writer).with_max_line_length(REQUEST_BYTES + 1);
    let transport = Attached {
        inner,
        guard: Some(closed.clone().drop_guard()),
        traffic,
        client: requester.identity().map(|(name, _)| name),
    };
    // Serving directly answers a call that comes with no handshake.
    _ = serve_directly_with_ct(Handler { requester, auth: Auth::Local }, transport, None, closed)
        .waiting()
        .await;
    Ok(())
}

/// Notes what arrives. It also cancels the calls of a client that has gone, so that their results
/// count as undelivered.
struct Attached<T> {
    inner: T,
    guard: Option<DropGuard>,
    traffic: Arc<Traffic>,
    client: Option<String>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Attached<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.inner.receive().await;
        if let Some(ClientJsonRpcMessage::Request(request)) = &message {
            let tool = match &request.request {
                ClientRequest::CallToolRequest(call) => &call.params.name,
                _ => "",
            };
            self.traffic.note(
                Route::Local,
                self.client.clone(),
                &format!("{} {tool}", request.request.method()),
                None,
            );
        }
        self.guard.take_if(|_| message.is_none());
        message
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| {
        Err(error!(Internal, "Deskgate failed on this request. Its log has the details."))
    })
}

async fn receive<T: DeserializeOwned>(
    reader: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<Option<Result<T>>> {
    let mut line = Vec::new();
    reader.take(REQUEST_BYTES as u64).read_until(b'\n', &mut line).await?;
    let mismatch = |_| {
        error!(
            Unavailable,
            "The running server is another version of Deskgate. Run `deskgate stop` first."
        )
    };
    Ok(line.ends_with(b"\n").then(|| serde_json::from_slice(&line).map_err(mismatch)))
}

async fn send(writer: &mut (impl AsyncWrite + Unpin), reply: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    writer.write_all(&line).await
}
