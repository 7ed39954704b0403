//! What a project's jobs share: a loopback, the ports that lead in and out of it, and the overlays
//! that let them use the owner's package caches without changing them.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, Seek},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use deskgate_platform::{Namespaces, Overlay};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::Handle,
    task::spawn_blocking,
    time::sleep,
};

use crate::{
    Task,
    home::Home,
    proxy::{join, serve},
};

/// Spares the next command the set-up.
const LINGER: Duration = Duration::from_secs(15);
/// It takes a process.
const REFRESH_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(200);
const MOST_PUBLISHED: usize = 32;

static ALL: Mutex<Vec<(PathBuf, Weak<Shared>)>> = Mutex::new(Vec::new());

pub(super) struct Shared {
    pub namespaces: Namespaces,
    /// The project's layers that lie over a cache of the owner's.
    pub overlaid: Vec<PathBuf>,
    refreshed_at: Mutex<Instant>,
    /// The ports inside on which Deskgate itself listens.
    own_ports: Arc<Mutex<HashSet<u16>>>,
    /// The owner's ports that jobs can reach.
    bridges: Mutex<HashMap<u16, (Task, OwnPort)>>,
    used_at: Mutex<Instant>,
    /// Where jobs listened at the last look.
    listening: Mutex<Vec<SocketAddr>>,
}

/// Keeps a port from being published.
pub(super) struct OwnPort(Arc<Mutex<HashSet<u16>>>, u16);

/// A job's hold on what is shared.
pub(super) struct Lease(Arc<Shared>);

pub(crate) fn keep_only_ports(store: &Path, ports: &[u16]) {
    if let Some(shared) = find(&ALL.lock(), store) {
        shared.bridges.lock().retain(|port, _| ports.contains(port));
    }
}

pub(crate) fn refresh_caches(store: &Path) {
    let shared = find(&ALL.lock(), store);
    shared.inspect(|shared| shared.refresh());
}

pub(crate) fn job_ports(store: &Path) -> Vec<u16> {
    find(&ALL.lock(), store)
        .map(|shared| shared.listening.lock().iter().map(SocketAddr::port).collect())
        .unwrap_or_default()
}

pub(crate) async fn connect_to_job(store: &Path, port: u16) -> Option<TcpStream> {
    let shared = find(&ALL.lock(), store)?;
    let address = *shared.listening.lock().iter().find(|address| address.port() == port)?;
    connect_inside(shared.namespaces.clone(), address).await.ok()
}

fn find(all: &[(PathBuf, Weak<Shared>)], store: &Path) -> Option<Arc<Shared>> {
    all.iter().filter(|(own, _)| own == store).find_map(|(_, shared)| shared.upgrade())
}

impl Shared {
    pub fn of(bubblewrap: &Path, store: &Path, home: &Home) -> io::Result<Arc<Self>> {
        let mut all = ALL.lock();
        fs::create_dir_all(store.join("tmp"))?;
        if let Some(shared) = find(&all, store) {
            drop(all);
            shared.refresh();
            return Ok(shared);
        }
        let mut launcher = Command::new(bubblewrap);
        launcher.args(["--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]);
        let (mut namespaces, tables) = Namespaces::adopt(&mut launcher)?;
        let caches = home.caches(store).filter(|(place, _)| place.is_dir());
        let overlays: Vec<_> = caches
            .map(|(below, folder)| Overlay {
                below,
                work: folder.with_added_extension("work"),
                folder,
            })
            .collect();
        overlays
            .iter()
            .flat_map(|overlay| [&overlay.folder, &overlay.work])
            .try_for_each(fs::create_dir_all)?;
        // Kernels before 5.11 and some file systems have no overlays for users.
        let is_overlaid = !overlays.is_empty() && namespaces.overlay(&overlays).is_ok();
        let shared = Arc::new(Self {
            namespaces,
            overlaid: overlays.into_iter().filter(|_| is_overlaid).map(|own| own.folder).collect(),
            refreshed_at: Mutex::new(Instant::now()),
            own_ports: Arc::default(),
            bridges: Mutex::default(),
            listening: Mutex::default(),
            used_at: Mutex::new(Instant::now()),
        });
        all.retain(|(_, shared)| shared.strong_count() > 0);
        all.push((store.to_owned(), Arc::downgrade(&shared)));
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(shared.clone().publish(tables));
        }
        Ok(shared)
    }

    /// Lets jobs see what the owner's caches have gained, however long another has been running.
    fn refresh(&self) {
        let mut at = self.refreshed_at.lock();
        if !self.overlaid.is_empty() && at.elapsed() > REFRESH_EVERY {
            _ = self.namespaces.refresh(&self.overlaid);
            *at = Instant::now();
        }
    }

    pub fn lease(self: Arc<Self>) -> Lease {
        Lease(self)
    }

    /// Listens on the jobs' loopback.
    pub fn listen(&self, port: u16) -> io::Result<(TcpListener, OwnPort)> {
        let socket = socket(&self.namespaces, false)?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        let own = OwnPort(self.own_ports.clone(), socket.local_addr()?.port());
        own.0.lock().insert(own.1);
        Ok((socket.listen(256)?, own))
    }

    /// Lets jobs reach these ports on the owner's loopback, unless a job has taken the number.
    pub fn bridge(&self, ports: &[u16]) {
        let mut bridges = self.bridges.lock();
        bridges.retain(|port, _| ports.contains(port));
        for &port in ports {
            if !bridges.contains_key(&port)
                && let Ok((listener, own)) = self.listen(port)
            {
                let outward = move |job| async move {
                    join(job, TcpStream::connect(("localhost", port)).await?).await
                };
                bridges.insert(port, (serve(listener, outward), own));
            }
        }
    }

    /// Has each port that a job listens on answer on the owner's loopback too, where it is free.
    async fn publish(self: Arc<Self>, mut tables: Vec<[File; 2]>) {
        let mut published = HashMap::<SocketAddr, Task>::new();
        loop {
            sleep(LOOK_EVERY).await;
            if Arc::strong_count(&self) == 1 {
                published.clear();
                self.listening.lock().clear();
                if self.used_at.lock().elapsed() > LINGER {
                    return;
                }
                continue;
            }
            let read = move || (listening(&mut tables), tables);
            let Ok((mut found, returned)) = spawn_blocking(read).await else { return };
            tables = returned;
            found.retain(|address| {
                address.port() >= 1024 && !self.own_ports.lock().contains(&address.port())
            });
            self.listening.lock().clone_from(&found);
            published.retain(|address, _| found.contains(address));
            for address in found {
                if published.len() < MOST_PUBLISHED
                    && !published.contains_key(&address)
                    && let Ok(listener) =
                        TcpListener::bind((Ipv4Addr::LOCALHOST, address.port())).await
                {
                    let namespaces = self.namespaces.clone();
                    published.insert(
                        address,
                        serve(listener, move |owner| inward(owner, namespaces.clone(), address)),
                    );
                }
            }
        }
    }
}

async fn inward(owner: TcpStream, namespaces: Namespaces, address: SocketAddr) -> io::Result<()> {
    join(owner, connect_inside(namespaces, address).await?).await
}

async fn connect_inside(namespaces: Namespaces, address: SocketAddr) -> io::Result<TcpStream> {
    spawn_blocking(move || socket(&namespaces, address.is_ipv6())).await??.connect(address).await
}

fn socket(namespaces: &Namespaces, is_ipv6: bool) -> io::Result<TcpSocket> {
    Ok(TcpSocket::from_std_stream(namespaces.socket(is_ipv6)?.into()))
}

/// The loopback addresses that are listened on, from the kernel's tables for IPv4 and IPv6.
fn listening(tables: &mut [[File; 2]]) -> Vec<SocketAddr> {
    let mut found = Vec::new();
    for ([count, table], loopback) in
        tables.iter_mut().zip([IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()])
    {
        let read = |file: &mut File| {
            file.rewind().and_then(|()| io::read_to_string(file)).unwrap_or_default()
        };
        // The table costs milliseconds even when it is empty.
        if read(count)
            .lines()
            .any(|line| line.starts_with("TCP") && line.split(' ').nth(2) == Some("0"))
        {
            continue;
        }
        let text = read(table);
        found.extend(text.lines().filter_map(|line| {
            let [_, local, _, "0A", ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(SocketAddr::new(loopback, u16::from_str_radix(local.split_once(':')?.1, 16).ok()?))
        }));
    }
    found
}

impl Drop for OwnPort {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.used_at.lock() = Instant::now();
    }
}
