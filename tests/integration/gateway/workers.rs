//! Workers as processes: what they can do, and how they die.
#![cfg(target_os = "linux")]

use std::fs;
use std::thread::scope;

use rustix::process::{Pid, Signal, kill_process};
use sz_mcp::config::Limits;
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
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    eventually("it dies", || !is_alive(pid));
}

fn demo() -> (Server, u32) {
    let demo =
        Server::start(command(&["demo", "--aps", "5", "--clients", "5"]).env("SZ_PASSWORD", "for the gateway alone"));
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
fn every_worker_is_filtered_and_has_nothing_of_the_gateways() {
    let (demo, zygote) = demo();
    demo.client().result("return 1");
    // A worker inherits the zygote's filters at the fork. Only its own shows that it has finished starting.
    let confined = || children(zygote).into_iter().filter(|&pid| seccomp_filters(pid) > seccomp_filters(zygote));
    eventually("the spares are confined", || confined().count() == 5);
    for worker in confined() {
        assert_mentions(status(worker), "NoNewPrivs:\t1");
        // Only root may look further into a process that is not dumpable.
        let Ok(environment) = fs::read(format!("/proc/{worker}/environ")) else { continue };
        assert!(environment.is_empty());
        let open =
            fs::read_dir(format!("/proc/{worker}/fd")).unwrap().map(|fd| fs::read_link(fd.unwrap().path()).unwrap());
        let open: Vec<_> = open.filter(|target| target != "/dev/null").collect();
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
