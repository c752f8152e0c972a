//! The process that forks workers. It is this binary started afresh, with no environment, and it never holds a
//! secret or a program, so a worker inherits neither. Its standard input is a socket to the gateway.
//!
//! Only the zygote kills and reaps, and only when told, so a process id that the gateway holds is never reused.
//! It exits when the socket closes, and the kernel then kills its workers.
#![expect(unsafe_code, reason = "fork and waiting for a signal have no safe wrappers")]

use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::net::UnixStream;

use anyhow::Context;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

use super::confine::{Confinement, Confiner};
use crate::engine::Engine;
use crate::engine::frame::GRANT_SIGNAL;

/// The hidden command that starts a zygote.
pub const COMMAND: &str = "worker";

/// An order is four bytes: this, or the id of a worker to kill. The answer to this one is the new worker's id with
/// its socket attached, or 0.
pub(super) const FORK: i32 = 0;

/// The zygote's first words, as one line of JSON.
pub(super) type Greeting = Result<Confinement, String>;

pub fn main(run_memory: u64) -> io::Result<()> {
    close_inherited_descriptors();
    // SAFETY: descriptor 0 is open, and nothing else in this process uses standard input.
    let mut control = unsafe { UnixStream::from_raw_fd(0) };
    let ready = get_ready(run_memory);
    let greeting: Greeting = ready.as_ref().map(|ready| ready.2).map_err(|error| format!("{error:#}"));
    control.write_all(format!("{}\n", serde_json::json!(greeting)).as_bytes())?;
    let Ok((mut engine, confiner, _)) = ready else { return Ok(()) };

    let zygote = getpid();
    let mut dying = Vec::new();
    let mut order = [0; 4];
    while control.read_exact(&mut order).is_ok() {
        dying.retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
        if let Some(pid) = Pid::from_raw(i32::from_le_bytes(order)) {
            let _ = kill_process(pid, Signal::KILL);
            dying.push(pid);
            continue;
        }
        match UnixStream::pair().and_then(|pair| Ok((fork()?, pair))) {
            Ok((Some(pid), (gateway_end, _))) => hand_over(&control, pid, &gateway_end)?,
            Ok((None, (gateway_end, worker_end))) => {
                // SAFETY: a worker starts no thread, and once confined it cannot.
                unsafe { super::allocator::open_arena() };
                drop((control, gateway_end));
                if confiner.confine(zygote).is_ok() {
                    engine.serve(worker_end, Some(await_grant));
                }
                exit_now();
            }
            Err(_) => control.write_all(&[0; 4])?,
        }
    }
    Ok(())
}

fn get_ready(run_memory: u64) -> anyhow::Result<(Engine, Confiner, Confinement)> {
    let engine = Engine::warm()?;
    // SAFETY: changes only this process's signal mask. Workers inherit it, so a grant stays pending until awaited.
    unsafe { libc::sigprocmask(libc::SIG_BLOCK, &grant_signal(), std::ptr::null_mut()) };
    let confiner = Confiner::prepare(run_memory)?;
    let zygote = getpid();
    let (ours, theirs) = UnixStream::pair()?;
    let Some(trial) = fork()? else {
        let forks = || fork().is_ok_and(|pid| pid.is_some() || exit_now());
        let outcome = confiner.confine(zygote).map(|()| confiner.try_escapes(forks));
        let _ = serde_json::to_writer(&theirs, &outcome.map_err(|error| format!("{error:#}")));
        exit_now();
    };
    drop(theirs);
    let outcome: Greeting = serde_json::from_reader(&ours).context("a trial worker died")?;
    waitpid(Some(trial), WaitOptions::empty())?;
    Ok((engine, confiner, outcome.map_err(anyhow::Error::msg)?))
}

fn grant_signal() -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), GRANT_SIGNAL.as_raw());
        set.assume_init()
    }
}

/// A worker that is granted nothing is killed.
fn await_grant() {
    // SAFETY: both pointers are to locals.
    unsafe { libc::sigwait(&grant_signal(), &mut 0) };
}

fn hand_over(control: &UnixStream, pid: Pid, socket: &UnixStream) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachment = SendAncillaryBuffer::new(&mut space);
    let descriptors = [socket.as_fd()];
    attachment.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(control, &[IoSlice::new(&pid.as_raw_pid().to_le_bytes())], &mut attachment, SendFlags::empty())?;
    Ok(())
}

/// The child's id in the parent, and `None` in the child.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the zygote has one thread, so the child inherits no lock that another holds. That also makes the
    // handlers of libc's `fork` needless, and they would dirty twenty pages in each process.
    #[cfg(target_os = "linux")]
    let pid = unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD as usize, 0usize, 0usize, 0usize, 0usize) } as i32;
    // SAFETY: as above.
    #[cfg(not(target_os = "linux"))]
    let pid = unsafe { libc::fork() };
    match pid {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}

fn exit_now() -> ! {
    // SAFETY: always sound. It skips the exit handlers, which belong to the zygote.
    unsafe { libc::_exit(0) }
}

/// The gateway's own descriptors close on exec, but not those that its parent left open.
fn close_inherited_descriptors() {
    let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing has been opened yet, so no value in this process owns the descriptor.
        unsafe { libc::close(descriptor) };
    }
}
