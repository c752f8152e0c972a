//! Workers as processes: what they can do, and how they die.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{ErrorKind, Write};
use std::thread::scope;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::FutureExt;
use rustix::process::{Pid, Signal, kill_process};
use sz_mcp::config::Limits;
use sz_mcp::model::UserId;
use sz_mcp::sandbox::Pool;

use super::protocol::start_run;
use crate::support::process::{BINARY, Server, command};
use crate::support::{assert_mentions, eventually};

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).map(|pid| pid.parse().unwrap()).collect()
}

fn status(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default()
}

fn seccomp_filters(pid: u32) -> u32 {
    let status = status(pid);
    status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:\t")).map_or(0, |count| count.parse().unwrap())
}

fn is_alive(pid: u32) -> bool {
    !status(pid).is_empty() && !status(pid).contains("State:\tZ")
}

fn kill(pid: u32) {
    // It may have ended since it was listed.
    let killed = kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
    assert!(matches!(killed, Ok(()) | Err(rustix::io::Errno::SRCH)), "{killed:?}");
    eventually("it dies", || !is_alive(pid));
}

fn demo() -> (Server, u32) {
    let mut demo = command(&["demo", "--aps", "5", "--clients", "5"]);
    // No worker retires while a test counts them.
    let demo = Server::start(demo.env("SZ_PASSWORD", "for the gateway alone").env("SZMCP_LIMITS__WORKER_IDLE", "1h"));
    let zygote = children(demo.child.id())[0];
    (demo, zygote)
}

/// The worker that has used the most CPU, once one has used a good deal.
fn spinning_worker(zygote: u32) -> u32 {
    let ticks = |pid: &u32| -> u64 {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        stat.split(' ').nth(13).map_or(0, |ticks| ticks.parse().unwrap())
    };
    eventually("a worker spins", || children(zygote).iter().any(|pid| ticks(pid) > 20));
    children(zygote).into_iter().max_by_key(ticks).unwrap()
}

#[test]
fn a_confined_worker_cannot_open_a_file_or_a_socket_or_start_a_process() {
    let start = async { Pool::start(BINARY.as_ref(), &Limits::default(), Default::default()).unwrap().confinement() };
    let trial = actix::System::new().block_on(start);
    assert!(trial.seccomp && !trial.opens_files && !trial.opens_sockets && !trial.starts_processes, "{trial:?}");
}

#[test]
fn work_without_a_worker_counts_against_its_user_and_is_recalled_like_a_run() {
    let limits = Limits { pool_memory: Some(ByteSize::mib(100)), ..Limits::default() };
    let [greedy, modest] = [1, 2].map(|byte| UserId([byte; 16]));
    let work = async {
        let pool = Pool::start(BINARY.as_ref(), &limits, Default::default()).unwrap();
        let heavy = pool.meter(greedy).await.unwrap();
        let held = heavy.charge(95 << 20);
        assert!(pool.meter(greedy).await.is_err());

        let light = pool.meter(modest).await.unwrap();
        let giving_way = async {
            heavy.recalled().await;
            drop(held);
        };
        let (_claimed, ()) = tokio::join!(light.claim(20 << 20), giving_way);
        assert!(light.recalled().now_or_never().is_none());

        assert!(light.claim(1 << 30).now_or_never().is_none());
        light.recalled().await;
    };
    actix::System::new().block_on(async { tokio::time::timeout(Duration::from_secs(30), work).await.unwrap() });
}

/// One that has run a program, and the four spares.
fn started_workers(demo: &Server, zygote: u32) -> Vec<u32> {
    demo.client().result("return 1");
    // A worker inherits the zygote's filters at the fork. Only its own shows that it has finished starting.
    let mut confined = Vec::new();
    eventually("the spares are confined", || {
        confined = children(zygote).into_iter().filter(|&pid| seccomp_filters(pid) > seccomp_filters(zygote)).collect();
        confined.len() == 5
    });
    confined
}

#[test]
fn every_worker_has_its_own_filter_and_can_gain_no_privilege() {
    let (demo, zygote) = demo();
    for worker in started_workers(&demo, zygote) {
        assert_mentions(status(worker), "NoNewPrivs:\t1");
    }
}

/// Looking into a process that is not dumpable takes `CAP_SYS_PTRACE`. Without it, this shows only that we may not.
#[test]
fn a_worker_has_no_variable_or_descriptor_of_the_gateways() {
    const CAP_SYS_PTRACE: u64 = 1 << 19;
    let own_status = status(std::process::id());
    let capabilities = own_status.lines().find_map(|line| line.strip_prefix("CapEff:\t")).unwrap();
    let may_look = u64::from_str_radix(capabilities, 16).unwrap() & CAP_SYS_PTRACE != 0;
    if !may_look {
        // Not by `eprintln`, which the harness hides when a test passes.
        let note = "NOT CHECKED: the environment and descriptors of workers. Run the tests as root to check them.";
        writeln!(std::io::stderr(), "{note}").unwrap();
    }
    let (demo, zygote) = demo();
    for worker in started_workers(&demo, zygote) {
        let descriptors = fs::read_dir(format!("/proc/{worker}/fd"));
        let targets: std::io::Result<Vec<_>> =
            descriptors.and_then(|all| all.map(|fd| fs::read_link(fd?.path())).collect());
        if !may_look {
            assert_eq!(targets.unwrap_err().kind(), ErrorKind::PermissionDenied);
            continue;
        }
        assert!(fs::read(format!("/proc/{worker}/environ")).unwrap().is_empty());
        let open: Vec<_> = targets.unwrap().into_iter().filter(|target| target != "/dev/null").collect();
        assert!(open.len() == 1 && open[0].to_string_lossy().starts_with("socket:"), "{open:?}");
    }
}

#[test]
fn a_killed_worker_costs_only_its_own_run() {
    let (demo, zygote) = demo();
    let client = demo.client();
    scope(|threads| {
        let bystander = threads.spawn(|| client.result("await sleep(2500); return 'unharmed'"));
        let victim = threads.spawn(|| client.run("console.log('started'); for (;;);"));
        kill(spinning_worker(zygote));
        let reply = victim.join().unwrap();
        assert_eq!((reply["error"]["code"].as_str(), reply["logs"][0].as_str()), (Some("internal"), Some("started")));
        assert_eq!(bystander.join().unwrap(), "unharmed");
    });

    children(zygote).into_iter().filter(|&pid| is_alive(pid)).for_each(kill);
    assert_eq!(client.result("return 'after the idle and spare ones'"), "after the idle and spare ones");
    let orphans = children(zygote);
    kill(zygote);
    eventually("its workers die", || !orphans.iter().any(|&pid| is_alive(pid)));
    assert_eq!(client.result("return 'after the zygote'"), "after the zygote");
}

#[test]
fn no_worker_outlives_a_killed_gateway() {
    let (demo, zygote) = demo();
    let _spinning = start_run(&demo.client(), "for (;;);", false);
    spinning_worker(zygote);
    let family = [children(zygote), vec![zygote]].concat();
    drop(demo);
    eventually("all are gone", || !family.iter().any(|&pid| is_alive(pid)));
}
