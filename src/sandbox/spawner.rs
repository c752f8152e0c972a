//! The gateway's end of the zygote: a thread that orders forks and kills, so that the pool never waits for one.

use std::io::{self, BufRead, BufReader, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};

use actix::{Message, Recipient};
use anyhow::{Context, anyhow, ensure};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::Pid;

use super::confine::Confinement;
use super::zygote::{COMMAND, FORK, Greeting};
use crate::telemetry::Metrics;

/// A process that is killed when this is dropped.
pub(super) struct Process {
    pub(super) pid: Pid,
    /// Which zygote it came from. One that has died took its workers with it.
    pub(super) zygote: u32,
    orders: mpsc::Sender<Order>,
}

pub(super) struct Worker {
    pub(super) process: Process,
    pub(super) socket: UnixStream,
}

/// The answer to an order for a worker.
pub(super) struct Forked(pub(super) anyhow::Result<Worker>);

impl Message for Forked {
    type Result = ();
}

enum Order {
    Fork(Recipient<Forked>),
    Kill { pid: Pid, zygote: u32 },
    Stop,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Kill { pid: self.pid, zygote: self.zygote });
    }
}

pub(super) struct Spawner {
    orders: mpsc::Sender<Order>,
}

impl Spawner {
    pub(super) fn start(
        binary: &Path,
        run_memory: u64,
        metrics: Arc<Metrics>,
    ) -> anyhow::Result<(Spawner, Confinement)> {
        let (zygote, confinement) = Zygote::start(binary, run_memory)?;
        let (orders, queue) = mpsc::channel();
        let thread = SpawnerThread { binary: binary.to_owned(), run_memory, zygote, orders: orders.clone(), metrics };
        std::thread::Builder::new().name("spawner".into()).spawn(move || thread.obey(&queue))?;
        Ok((Spawner { orders }, confinement))
    }

    pub(super) fn fork(&self, recipient: Recipient<Forked>) {
        let _ = self.orders.send(Order::Fork(recipient));
    }
}

impl Drop for Spawner {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Stop);
    }
}

struct SpawnerThread {
    binary: PathBuf,
    run_memory: u64,
    zygote: Zygote,
    orders: mpsc::Sender<Order>,
    metrics: Arc<Metrics>,
}

impl SpawnerThread {
    fn obey(mut self, queue: &mpsc::Receiver<Order>) {
        for order in queue {
            match order {
                Order::Fork(recipient) => recipient.do_send(Forked(self.fork())),
                Order::Kill { pid, zygote } => {
                    self.metrics.workers.dec();
                    if zygote == self.zygote.child.id() {
                        let _ = self.zygote.order(pid.as_raw_pid());
                    }
                }
                Order::Stop => return,
            }
        }
    }

    fn fork(&mut self) -> anyhow::Result<Worker> {
        let forked = match self.zygote.fork() {
            Ok(forked) => forked,
            Err(error) => {
                tracing::warn!(%error, "the process that forks workers has died; starting another");
                self.zygote = Zygote::start(&self.binary, self.run_memory)?.0;
                self.zygote.fork()?
            }
        };
        let (pid, socket) = forked.context("the system is out of processes, descriptors or memory")?;
        self.metrics.workers.inc();
        self.metrics.workers_started.inc();
        Ok(Worker { process: Process { pid, zygote: self.zygote.child.id(), orders: self.orders.clone() }, socket })
    }
}

struct Zygote {
    child: Child,
    control: UnixStream,
}

impl Zygote {
    fn start(binary: &Path, run_memory: u64) -> anyhow::Result<(Zygote, Confinement)> {
        let (control, theirs) = UnixStream::pair()?;
        let child = Command::new(binary)
            .arg0("sz-mcp")
            .args([COMMAND, &run_memory.to_string()])
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C then reaches the gateway alone, which lets runs finish.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", binary.display()))?;
        let zygote = Zygote { child, control };
        let mut line = String::new();
        BufReader::new(&zygote.control).read_line(&mut line)?;
        let greeting: Greeting = serde_json::from_str(&line).context("the process that forks workers died at once")?;
        let confinement =
            greeting.map_err(|why| anyhow!("workers cannot be started and confined (seccomp is required): {why}"))?;
        let escapes = confinement.opens_files || confinement.opens_sockets || confinement.starts_processes;
        ensure!(!(confinement.seccomp && escapes), "the kernel did not enforce a worker's seccomp filter");
        Ok((zygote, confinement))
    }

    fn order(&mut self, order: i32) -> io::Result<()> {
        self.control.write_all(&order.to_le_bytes())
    }

    /// `None` if the zygote is alive but no worker could be had.
    fn fork(&mut self) -> io::Result<Option<(Pid, UnixStream)>> {
        self.order(FORK)?;
        let mut pid = [0; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attachment = RecvAncillaryBuffer::new(&mut space);
        let receive = || recvmsg(&self.control, &mut [IoSliceMut::new(&mut pid)], &mut attachment, RecvFlags::WAITALL);
        if rustix::io::retry_on_intr(receive)?.bytes < 4 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let socket = attachment.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        match (Pid::from_raw(i32::from_le_bytes(pid)), socket) {
            (Some(pid), Some(socket)) => Ok(Some((pid, socket.into()))),
            (Some(unreachable), None) => self.order(unreachable.as_raw_pid()).map(|()| None),
            (None, _) => Ok(None),
        }
    }
}

impl Drop for Zygote {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
