//! What the doctor prints: a line per diagnosis, as it is found, and a count.

use std::{io::Write, process::ExitCode};

use crate::{google::Inspection, model::printable};

/// The outcome of one check, with a sentence for people.
#[derive(Debug)]
pub(super) enum Diagnosis {
    Sound(String),
    /// Worth knowing, or not checked. It does not fail the run.
    Note(String),
    /// Names what is missing.
    Fault(String),
}

impl Diagnosis {
    /// `usable` says what we may do if all is well.
    pub(super) fn of(inspection: Inspection, usable: String) -> Self {
        match inspection {
            Inspection::Usable => Self::Sound(usable),
            Inspection::Unusable(what) => Self::Fault(what),
            Inspection::Unknown(why) => Self::unchecked(&why),
        }
    }

    pub(super) fn unchecked(why: &str) -> Self {
        Self::Note(format!("not checked: {why}"))
    }
}

#[derive(Default)]
pub(super) struct Checklist {
    faults: usize,
}

impl Checklist {
    pub(super) fn add(&mut self, subject: &str, diagnosis: Diagnosis) {
        self.faults += usize::from(matches!(diagnosis, Diagnosis::Fault(_)));
        let (mark, text) = match diagnosis {
            Diagnosis::Sound(text) => ("ok", text),
            Diagnosis::Note(text) => ("note", text),
            Diagnosis::Fault(text) => ("FAIL", text),
        };
        say(&format!("{mark:<4}  {subject}: {text}"));
    }

    pub(super) fn conclude(self) -> ExitCode {
        say(&match self.faults {
            0 => "No check failed.".to_owned(),
            1 => "1 check failed.".to_owned(),
            faults => format!("{faults} checks failed."),
        });
        if self.faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// If standard output is closed, the exit code still tells.
fn say(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}
