//! Starting and stopping the one server of a data folder.

use std::{fs::File, sync::Arc, time::Duration};

use deskgate_api::{IoContext, Program, Result};
use deskgate_gate::Owner;
use deskgate_platform::{
    DataDir,
    ipc::{Channel, Listener},
    prefer_turns_of,
};
use tokio::{runtime::Runtime, sync::Notify};

use crate::{
    control::{Control, Running},
    http, launch,
    link::{Claim, claim},
    local, sockets,
    traffic::Traffic,
    tunnel::Tunnels,
};

/// Shorter than a build's turns on a core, so that a tool goes first.
const TOOL_TURN: Duration = Duration::from_micros(600);
/// Shorter still, since every call waits for the one thread that serves the connections.
const CONNECTION_TURN: Duration = Duration::from_micros(300);

pub struct Server {
    runtime: Runtime,
    owner: Owner,
    stop: Arc<Notify>,
    lock: File,
}

impl Server {
    /// `None` when a server is running for this data folder already.
    pub fn start(data: &DataDir, program: Program) -> Result<Option<Self>> {
        let Claim::Locked(lock) = claim(data)? else { return Ok(None) };
        deskgate_platform::log::keep_in(data);
        deskgate_platform::tune_heap();
        let owner = Owner::open(data.clone())?;
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.on_thread_start(|| prefer_turns_of(TOOL_TURN));
        // The workers only move bytes. Tools run on the blocking pool.
        let runtime =
            builder.worker_threads(1).enable_all().build().about("Starting the server")?;
        let _inside = runtime.enter();
        runtime.spawn(async { prefer_turns_of(CONNECTION_TURN) });

        let tcp = local::bind(&owner)?;
        let port = tcp.local_addr().about("The local listener")?.port();
        let bind = |channel| Listener::bind(data, channel).about("The socket in the data folder");
        let (mcp_socket, owner_socket) = (bind(Channel::Mcp)?, bind(Channel::Owner)?);
        let entrance = owner.serve(runtime.handle(), launch::summoner(data.clone(), program));
        let stop = Arc::new(Notify::new());
        let traffic = Arc::new(Traffic::new(entrance.clone()));
        let tunnels = Tunnels {
            owner: owner.clone(),
            entrance: entrance.clone(),
            traffic: traffic.clone(),
            data: data.clone(),
            runtime: runtime.handle().clone(),
            current: Default::default(),
        };
        tunnels.restart()?;
        let running = Running { program, port, stop: stop.clone(), tunnels };
        let control =
            Arc::new(Control { owner: owner.clone(), data: data.clone(), running: Some(running) });

        runtime.spawn(sockets::serve_mcp(mcp_socket, entrance.clone(), traffic.clone()));
        runtime.spawn(sockets::serve_owner(owner_socket, entrance.clone(), control));
        runtime.spawn(http::serve(tcp, local::router(entrance, traffic, port)));
        runtime.spawn(stop_on_signal(stop.clone()));
        runtime.spawn(stop_when_lost(owner.clone(), data.clone(), stop.clone()));
        Ok(Some(Self { runtime, owner, stop, lock }))
    }

    /// Serves until the owner or a signal stops it, then ends the jobs. The data folder stays
    /// locked until the process exits, which is what `deskgate stop` waits for.
    pub fn wait(self) {
        self.runtime.block_on(async {
            self.stop.notified().await;
            self.owner.shut_down().await;
            // The last replies get a moment to leave.
            tokio::time::sleep(Duration::from_millis(10)).await;
        });
        self.runtime.shutdown_timeout(Duration::from_secs(5));
        drop(self.owner);
        std::mem::forget(self.lock);
    }
}

async fn stop_when_lost(owner: Owner, data: DataDir, stop: Arc<Notify>) {
    let mut revisions = owner.revisions();
    while !data.is_lost() {
        // A job goes on with no call, and the owner could not stop it.
        let rest = if owner.is_idle() { Duration::MAX } else { Duration::from_secs(1) };
        _ = tokio::time::timeout(rest, revisions.changed()).await;
    }
    stop.notify_one();
}

/// Never with no terminal, where `nohup` may have turned the signal off.
async fn hang_up() -> Option<()> {
    #[cfg(unix)]
    if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        use tokio::signal::unix::{SignalKind, signal};
        return signal(SignalKind::hangup()).ok()?.recv().await;
    }
    None
}

async fn stop_on_signal(stop: Arc<Notify>) -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = hang_up() => {}
        _ = terminate.recv() => {}
    }
    stop.notify_one();
    Ok(())
}
