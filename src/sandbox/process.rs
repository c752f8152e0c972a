//! What the kernel says of a worker, which the worker cannot fake. Elsewhere than on Linux it says nothing.

use std::time::Duration;

use rustix::process::Pid;

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "another process's CPU clock has no safe wrapper")]
pub(super) fn cpu_time(pid: Pid) -> Option<Duration> {
    let mut clock = 0;
    let mut time = libc::timespec::default();
    // SAFETY: both calls write only to the local that they are given.
    let read = unsafe {
        libc::clock_getcpuclockid(pid.as_raw_pid(), &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn cpu_time(_: Pid) -> Option<Duration> {
    None
}

/// Resident bytes, less the binary's own pages, which all workers share.
pub(super) fn memory(pid: Pid) -> Option<u64> {
    let statm = std::fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_pid())).ok()?;
    let mut pages = statm.split(' ').skip(1).map(|count| count.parse::<u64>().ok());
    let resident = pages.next()??;
    let from_files = pages.next()??;
    Some(resident.saturating_sub(from_files) * rustix::param::page_size() as u64)
}

/// A zombie has given its memory back.
pub(super) fn has_exited(pid: Pid) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).unwrap_or_default();
    stat.rsplit_once(") ").is_none_or(|(_, fields)| fields.starts_with(['Z', 'X']))
}

/// Lets short runs go first. An unprivileged gateway cannot undo it.
pub(super) fn lower_priority(pid: Pid) {
    let _ = rustix::process::setpriority_process(Some(pid), 10);
}
