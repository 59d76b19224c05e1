//! One run of the command, with its output and signals passed through.

use std::{
    collections::VecDeque,
    ffi::{OsStr, OsString},
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    process::Command,
};
use tokio_util::sync::CancellationToken;

use super::{refusal::is_refusal, relay::Signals};

/// How much of the end of each stream is searched. The error that ended a command is among its last words.
const TAIL: usize = 64 << 10;

/// How long a process that the command left behind may keep its streams open.
const LINGER: Duration = Duration::from_secs(1);

pub enum Exit {
    /// With this exit code.
    Final(u8),
    /// GKE refused it because of another operation.
    Refused,
}

/// Fails if the program cannot be started.
pub async fn run(program: &OsStr, arguments: &[OsString], signals: &mut Signals) -> io::Result<Exit> {
    let mut command = Command::new(program);
    signals.prepare(command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let mut child = command.spawn()?;
    let closed = CancellationToken::new();
    let stdout = tokio::spawn(copy(child.stdout.take(), tokio::io::stdout(), closed.clone()));
    let stderr = tokio::spawn(copy(child.stderr.take(), tokio::io::stderr(), closed.clone()));
    let mut was_signalled = false;
    let status = loop {
        tokio::select! {
            biased;
            signal = signals.next() => {
                was_signalled = true;
                signals.pass_on(signal, &child);
            }
            status = child.wait() => break status?,
        }
    };
    tokio::spawn(async move {
        tokio::time::sleep(LINGER).await;
        closed.cancel();
    });
    let (stdout, stderr) = tokio::select! {
        tails = futures::future::try_join(stdout, stderr) => tails?,
        // Our own reader may have stalled.
        _ = signals.next() => return Ok(Exit::Final(exit_code(status))),
    };
    let failed_by_itself = status.code().is_some_and(|code| code != 0) && !was_signalled;
    Ok(if failed_by_itself && (is_refusal(&stderr) || is_refusal(&stdout)) {
        Exit::Refused
    } else {
        Exit::Final(exit_code(status))
    })
}

/// Copies bytes as they come, and returns the last of them. If `to` closes, so does `from`, as in a shell's pipeline.
async fn copy(
    from: Option<impl AsyncRead + Unpin>,
    mut to: impl AsyncWrite + Unpin,
    closed: CancellationToken,
) -> Vec<u8> {
    let Some(mut from) = from else { return Vec::new() };
    let (mut tail, mut buffer) = (VecDeque::new(), vec![0; TAIL]);
    loop {
        let length = tokio::select! {
            // What is already in the pipe is never dropped, however slow our own reader is.
            biased;
            read = from.read(&mut buffer) => read.unwrap_or(0),
            () = closed.cancelled() => 0,
        };
        tail.extend(&buffer[..length]);
        tail.drain(..tail.len().saturating_sub(TAIL));
        if length == 0 || to.write_all(&buffer[..length]).await.is_err() || to.flush().await.is_err() {
            return tail.into();
        }
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return super::relay::exit_code(signal);
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
