//! Checking a program's syntax without running it. A worker does that, since a parser can be made to hang or crash.

use bytes::Bytes;
use tokio::time::Instant;

use super::{RunError, Runs};
use crate::config::reached;
use crate::engine::frame::{FailureCode, Start};
use crate::model::{ErrorCode, UserId};
use crate::sandbox::{Budget, Busy, Ending, Event};

impl Runs {
    /// A program that is at fault gives `syntax_error`, with its line where that is known.
    pub async fn check_syntax(&self, user: UserId, code: &str) -> Result<(), RunError> {
        let limits = self.0.services.limits();
        let start = Start {
            code: code.to_owned(),
            dry_run: true,
            compile_only: true,
            export: None,
            wall_clock_ms: limits.run_wall_clock.as_millis() as u64,
            memory_bytes: limits.run_memory.as_u64(),
            result_characters: "null".len(),
            log_characters: 0,
            question_bytes: 0,
        };
        let deadline = Instant::now() + limits.run_wall_clock;
        let budget = Budget { deadline, cpu: limits.run_cpu, result_bytes: 4 * limits.tool_reply_characters };
        let no_room = || {
            RunError::new(ErrorCode::Busy, "the gateway has no room to check the program")
                .advising(reached!(pool_memory))
        };
        let mut worker = self.0.pool.run(user, &start, Bytes::new(), budget).await.map_err(|Busy| no_room())?;
        let Event::Ended { ending, .. } = worker.next().await else {
            return Err(RunError::internal("a worker ran a program that it was only to compile"));
        };
        match ending {
            Ending::Done(_) => Ok(()),
            Ending::Failed(failure) if failure.code == FailureCode::SyntaxError => {
                let error = RunError::new(ErrorCode::SyntaxError, format!("{:.500}", failure.message));
                Err(RunError { line: failure.line, column: failure.column, ..error })
            }
            Ending::Failed(_) | Ending::Cpu | Ending::Memory => {
                Err(RunError::new(ErrorCode::SyntaxError, "it is too large or too intricate to compile"))
            }
            Ending::WallClock | Ending::PoolMemory => Err(no_room()),
            Ending::Lost(why) => Err(RunError::internal(format_args!("a worker was lost: {why}"))),
        }
    }
}
