//! What the system says of this process.

use std::sync::atomic::Ordering::Relaxed;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Metrics;

pub struct OwnProcess(Option<System>);

impl Default for OwnProcess {
    fn default() -> Self {
        OwnProcess(System::new().ok())
    }
}

impl OwnProcess {
    pub(crate) fn measure(&mut self, metrics: &Metrics) {
        let (Some(system), pid) = (&mut self.0, Pid::from_u32(std::process::id())) else { return };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        if let Some(process) = system.process(pid) {
            metrics.process_memory_bytes.set(process.memory() as i64);
            let seconds = process.accumulated_cpu_time() as f64 / 1000.0;
            metrics.process_cpu_seconds.inner().store(seconds.to_bits(), Relaxed);
        }
    }
}
