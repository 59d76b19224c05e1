//! What the wait for a fleet shows on stderr meanwhile: a live table on a terminal, and elsewhere a line for each change.

use std::{cell::RefCell, convert::Infallible};

use console::{Alignment, Style, Term, pad_str, truncate_str};
use tokio::time::Instant;

use crate::{
    cli::{
        commands::wait::{
            news::{News, Wording},
            screen::Screen,
        },
        output::harmless,
    },
    engine::WaitAnswer,
    model::{Target, Verdict, WaitOptions},
};

pub struct Board<'a> {
    wording: Wording<'a>,
    needed: usize,
    screen: Screen,
    rows: RefCell<Vec<Row<'a>>>,
}

struct Row<'a> {
    target: &'a Target,
    /// Its short name, unless another has the same.
    label: String,
    entry: Entry,
}

enum Entry {
    /// With the status's summary.
    Ended(Verdict, String),
    Waiting(Option<News>),
}

impl Entry {
    fn is_done(&self) -> bool {
        matches!(self, Self::Ended(Verdict::Done, _))
    }
}

impl<'a> Board<'a> {
    pub fn new(targets: &'a [Target], options: &'a WaitOptions, needed: usize, began: Instant) -> Self {
        let row = |target: &'a Target| {
            let is_unique = targets.iter().filter(|other| other.name() == target.name()).count() == 1;
            let label = if is_unique { target.name().to_owned() } else { target.to_string() };
            Row { target, label, entry: Entry::Waiting(None) }
        };
        let rows = RefCell::new(targets.iter().map(row).collect());
        Self { wording: Wording::new(options), needed, screen: Screen::new("{spinner} {msg}", began), rows }
    }

    /// The targets that have no verdict.
    pub fn waiting(&self) -> Vec<usize> {
        let rows = self.rows.borrow();
        (0..rows.len()).filter(|index| matches!(rows[*index].entry, Entry::Waiting(_))).collect()
    }

    /// News that comes after a verdict is older than it.
    pub fn tell(&self, index: usize, news: News) {
        if matches!(self.rows.borrow()[index].entry, Entry::Waiting(_)) {
            self.enter(index, Entry::Waiting(Some(news)));
        }
    }

    pub fn answer(&self, index: usize, WaitAnswer { verdict, status }: &WaitAnswer) {
        let entry = match verdict {
            Verdict::TimedOut => Entry::Waiting(Some(News::of(Some(status.clone())))),
            Verdict::NotFound if status.state.uid.is_none() => Entry::Ended(*verdict, "Check its name".to_owned()),
            _ => Entry::Ended(*verdict, status.state.summary.clone()),
        };
        self.enter(index, entry);
    }

    /// Keeps the table moving.
    pub async fn animate(&self) -> Infallible {
        self.screen.animate(|| self.table()).await
    }

    fn enter(&self, index: usize, entry: Entry) {
        let earlier = std::mem::replace(&mut self.rows.borrow_mut()[index].entry, entry);
        let Row { target, entry, .. } = &self.rows.borrow()[index];
        let change = match (earlier.is_done(), entry.is_done()) {
            (true, true) => return,
            (false, true) => format!("done ({})", self.score()),
            (true, false) => format!("no longer done: {}", self.words(entry, true)),
            (false, false) if self.words(&earlier, false) == self.words(entry, false) => return,
            (false, false) => self.words(entry, true),
        };
        self.screen.log(&format!("{target}: {change}"));
    }

    fn words(&self, entry: &Entry, counts_down: bool) -> String {
        match entry {
            Entry::Waiting(None) => "waiting for a first look".to_owned(),
            Entry::Waiting(Some(news)) => self.wording.line(news, counts_down),
            Entry::Ended(verdict, summary) => {
                let style = if *verdict == Verdict::Done { Style::new().green() } else { Style::new().red().bold() };
                format!(
                    "{}: {}",
                    self.wording.paint.apply(style, verdict.as_str().replace('_', " ")),
                    harmless(summary)
                )
            }
        }
    }

    fn score(&self) -> String {
        let rows = self.rows.borrow();
        let done = rows.iter().filter(|row| row.entry.is_done()).count();
        let needed = if self.needed < rows.len() { format!(", {} needed", self.needed) } else { String::new() };
        format!("{done} of {}{needed}", rows.len())
    }

    /// It must fit the screen to be redrawn in place, so the targets that are done are the first to be left out.
    fn table(&self) -> String {
        let (rows, (height, width)) = (self.rows.borrow(), Term::stderr().size());
        let mut shown: Vec<_> = rows.iter().collect();
        shown.sort_by_key(|row| match row.entry {
            Entry::Ended(Verdict::Done, _) => 2,
            Entry::Waiting(_) => 1,
            Entry::Ended(..) => 0,
        });
        shown.truncate(usize::from(height).saturating_sub(3));
        let widest = shown.iter().map(|row| row.label.len()).max().unwrap_or_default();
        let mut lines = vec![self.screen.stamped(&format!("done: {}", self.score()))];
        lines.extend(shown.iter().map(|row| {
            format!("  {}  {}", pad_str(&row.label, widest, Alignment::Left, None), self.words(&row.entry, true))
        }));
        lines.extend((shown.len() < rows.len()).then(|| format!("  and {} more", rows.len() - shown.len())));
        lines
            .iter()
            .map(|line| truncate_str(line, usize::from(width).saturating_sub(3), "…"))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
