//! What a worker may ask of the kernel. All of it works unprivileged, as in a restricted pod.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixDatagram;

use rustix::process::{Pid, Resource, Rlimit, getppid, setrlimit};
use serde::{Deserialize, Serialize};

/// What was in force in a trial worker, and what it could still do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub seccomp: bool,
    pub landlock: bool,
    pub opens_files: bool,
    pub opens_sockets: bool,
    pub starts_processes: bool,
}

pub(super) struct Confiner {
    landlock: bool,
    #[cfg(target_os = "linux")]
    filter: seccompiler::BpfProgram,
}

impl Confiner {
    /// Applies to the zygote what its workers can inherit, and prepares the rest.
    pub(super) fn prepare(run_memory: u64) -> anyhow::Result<Confiner> {
        limit(Resource::Core, 0)?;
        #[cfg(target_os = "linux")]
        {
            linux::limit_address_space(run_memory)?;
            let landlock = linux::restrict_zygote()?;
            linux::filter_zygote()?;
            Ok(Confiner { filter: linux::worker_filter()?, landlock })
        }
        #[cfg(not(target_os = "linux"))]
        {
            let _ = run_memory;
            Ok(Confiner { landlock: false })
        }
    }

    /// Called in a worker before it reads anything.
    pub(super) fn confine(&self, zygote: Pid) -> anyhow::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // In this order, because a zygote that died before the line above sends no signal.
        anyhow::ensure!(getppid() == Some(zygote), "the process that forks workers has died");
        #[cfg(target_os = "linux")]
        seccompiler::apply_filter(&self.filter)?;
        Ok(())
    }

    /// Tries what a confined worker must not be able to do.
    pub(super) fn try_escapes(&self, fork: impl FnOnce() -> bool) -> Confinement {
        Confinement {
            seccomp: cfg!(target_os = "linux"),
            landlock: self.landlock,
            opens_files: File::open("/dev/null").is_ok(),
            opens_sockets: UnixDatagram::unbound().is_ok() || UnixDatagram::pair().is_ok(),
            starts_processes: fork(),
        }
    }
}

fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(most.min(rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;

    use anyhow::Context;
    use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetStatus, Scope};
    use rustix::process::{DumpableBehavior, Resource};
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    /// Talking on the socket that it was given, memory, time, randomness, and exiting.
    const ALLOWED: &[libc::c_long] = &[
        libc::SYS_read,
        libc::SYS_readv,
        libc::SYS_recvfrom,
        libc::SYS_write,
        libc::SYS_writev,
        libc::SYS_sendto,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll,
        libc::SYS_ppoll,
        libc::SYS_close,
        libc::SYS_brk,
        libc::SYS_munmap,
        libc::SYS_mremap,
        libc::SYS_madvise,
        libc::SYS_clock_gettime,
        libc::SYS_gettimeofday,
        libc::SYS_getrandom,
        libc::SYS_futex,
        libc::SYS_restart_syscall,
        libc::SYS_rt_sigreturn,
        libc::SYS_rt_sigtimedwait,
        libc::SYS_exit,
        libc::SYS_exit_group,
    ];

    /// What the zygote needs besides: making workers, handing them over, and ending them.
    const FOR_THE_ZYGOTE: &[libc::c_long] = &[
        libc::SYS_clone,
        libc::SYS_socketpair,
        libc::SYS_sendmsg,
        libc::SYS_kill,
        libc::SYS_wait4,
        libc::SYS_getpid,
        libc::SYS_getppid,
        libc::SYS_prctl,
        libc::SYS_seccomp,
    ];

    /// An error rather than a kill, since libc sometimes looks for a file that it can do without.
    const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM as u32);

    /// The list of what is allowed goes on the zygote, and workers inherit it. Installing it in each would make the
    /// kernel try it on every system call there is, which takes as long as the fork.
    pub(super) fn filter_zygote() -> anyhow::Result<()> {
        let mut rules: Rules = ALLOWED.iter().chain(FOR_THE_ZYGOTE).map(|&call| (call, Vec::new())).collect();
        for call in [libc::SYS_mmap, libc::SYS_mprotect] {
            let executable = SeccompCmpOp::MaskedEq(libc::PROT_EXEC as u64);
            let not_executable = SeccompCondition::new(2, SeccompCmpArgLen::Dword, executable, 0)?;
            rules.insert(call, vec![SeccompRule::new(vec![not_executable])?]);
        }
        Ok(seccompiler::apply_filter(&compile(rules, REFUSE, SeccompAction::Allow)?)?)
    }

    /// Takes the zygote's own calls away from a worker.
    pub(super) fn worker_filter() -> anyhow::Result<BpfProgram> {
        compile(FOR_THE_ZYGOTE.iter().map(|&call| (call, Vec::new())).collect(), SeccompAction::Allow, REFUSE)
    }

    type Rules = BTreeMap<libc::c_long, Vec<SeccompRule>>;

    fn compile(rules: Rules, unlisted: SeccompAction, listed: SeccompAction) -> anyhow::Result<BpfProgram> {
        Ok(SeccompFilter::new(rules, unlisted, listed, std::env::consts::ARCH.try_into()?)?.try_into()?)
    }

    /// A backstop behind the engine's own count and the supervisor's watch.
    pub(super) fn limit_address_space(run_memory: u64) -> anyhow::Result<()> {
        let statm = std::fs::read_to_string("/proc/self/statm").context("cannot read /proc")?;
        let pages: u64 = statm.split(' ').next().unwrap_or_default().parse()?;
        let mapped = pages * rustix::param::page_size() as u64;
        Ok(super::limit(Resource::As, mapped + 2 * run_memory + (256 << 20))?)
    }

    /// Whether the kernel has Landlock, which takes files and the network away a second time.
    pub(super) fn restrict_zygote() -> anyhow::Result<bool> {
        // If the machine runs out of memory, the kernel should take a worker and leave the gateway.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        // The allocator turns huge pages off, and the engine asks for them for large heaps.
        let _ = rustix::thread::disable_transparent_huge_pages(false);
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let status = Ruleset::default()
            .handle_access(AccessFs::from_all(ABI::V6))?
            .handle_access(AccessNet::from_all(ABI::V6))?
            .scope(Scope::from_all(ABI::V6))?
            .create()?
            .restrict_self()?;
        Ok(status.ruleset != RulesetStatus::NotEnforced)
    }
}
