//! What stands in an output file from the start of a run to its end.

use anyhow::Result;

use crate::output::{Cell, Notice, Output, Page, Render, Table, Tone};
use crate::saved::{Kind, Measured, Quantity, Run, Unfinished};

/// Readies the notice that the result of `run`, which will be a `K`, has not come.
pub fn notice<K: Kind>(output: &Output, run: &Run) -> Result<Option<Notice>> {
    output
        .notice(&Unfinished { of: K::KIND.into(), run: Run { is_unfinished: true, ..run.clone() } })
}

impl Unfinished {
    pub const CAUSE: &str = "There is no result: papirus was killed or failed, or it still runs.";

    pub fn sentence(&self) -> String {
        format!("Cut short: papirus {} of {}. {}", self.of, self.run.title(), Self::CAUSE)
    }
}

impl Measured for Unfinished {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        Vec::new()
    }
}

impl Render for Unfinished {
    fn text(&self, page: &mut Page) {
        page.note(Cell::text(self.sentence()).tone(Tone::Warning));
    }

    fn csv(&self) -> Table {
        let mut table = Table::new(["run_is_whole", "note"]);
        table.row([Cell::text("false"), Cell::text(self.sentence())]);
        table
    }
}
