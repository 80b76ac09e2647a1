//! Text for people: headings, tables and wrapped notes.

use console::measure_text_width as width_of;

use super::{Cell, Table, Tone};

const INDENT: &str = "  ";
/// Longer lines of prose are hard to read, however wide the terminal.
const WIDEST: usize = 100;

pub struct Page {
    text: String,
    colour: bool,
    width: usize,
}

impl Page {
    pub(super) fn new(colour: bool, width: Option<usize>) -> Self {
        Self { text: String::new(), colour, width: width.unwrap_or(WIDEST).clamp(40, WIDEST) }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) {
        self.line([Tone::Strong.text(title)]);
    }

    /// One line of cells with nothing between them.
    pub fn line(&mut self, cells: impl IntoIterator<Item = Cell>) {
        cells.into_iter().for_each(|cell| self.put(&cell.shown, cell.tone));
        self.end_line();
    }

    /// An indented paragraph, wrapped to the page.
    pub fn note(&mut self, text: impl Into<Cell>) {
        self.labelled("", text);
    }

    /// A [`Self::note`] for each of `texts`.
    pub fn notes(&mut self, tone: Tone, texts: impl IntoIterator<Item = impl ToString>) {
        texts.into_iter().for_each(|text| self.note(tone.text(text.to_string())));
    }

    /// As [`Self::note`], hanging to the right of `label`.
    pub fn labelled(&mut self, label: impl Into<Cell>, text: impl Into<Cell>) {
        let (label, text) = (label.into(), text.into());
        self.text += INDENT;
        self.put(&label.shown, label.tone);
        self.wrap(&text, INDENT.len() + width_of(&label.shown));
        self.end_line();
    }

    /// As [`Self::labelled`], with a faint label, and not at all if there is no text.
    pub fn fact(&mut self, label: String, text: Cell) {
        if !text.shown.is_empty() {
            self.labelled(Tone::Faint.text(label), text);
        }
    }

    /// Each of `tables` that has rows, after a gap.
    pub fn tables(&mut self, tables: impl IntoIterator<Item = Table>) {
        for table in tables.into_iter().filter(|table| !table.is_empty()) {
            self.gap();
            self.table(&table);
        }
    }

    /// An indented table. Prose in its last column is wrapped.
    pub fn table(&mut self, table: &Table) {
        let mut columns: Vec<(usize, bool)> = Vec::new();
        for line in table.lines() {
            columns.resize(columns.len().max(line.len()), (0, false));
            for ((width, is_number), cell) in columns.iter_mut().zip(line) {
                *width = width_of(&cell.shown).max(*width);
                *is_number |= cell.number.is_some();
            }
        }
        for (index, line) in table.lines().enumerate() {
            let is_header = index == 0 && !table.header.is_empty();
            let mut margin = 0;
            for (place, (cell, &(width, is_number))) in line.iter().zip(&columns).enumerate() {
                if width == 0 {
                    continue;
                }
                self.text += INDENT;
                margin += INDENT.len();
                let padding = " ".repeat(width - width_of(&cell.shown));
                let tone = if is_header { Tone::Faint } else { cell.tone };
                if is_number {
                    self.text += &padding;
                    self.put(&cell.shown, tone);
                } else if place + 1 == columns.len() && !is_header && margin + 24 <= self.width {
                    self.wrap(cell, margin);
                } else {
                    self.put(&cell.shown, tone);
                    self.text += &padding;
                }
                margin += width;
            }
            self.end_line();
        }
    }

    fn wrap(&mut self, cell: &Cell, margin: usize) {
        let options = textwrap::Options::new(self.width.saturating_sub(margin))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(&cell.shown, options).iter().enumerate() {
            if index > 0 {
                self.end_line();
                self.text += &" ".repeat(margin);
            }
            self.put(line, cell.tone);
        }
    }

    fn put(&mut self, text: &str, tone: Tone) {
        match self.colour && !text.trim().is_empty() {
            true => self.text += &tone.style().apply_to(text).to_string(),
            false => self.text += text,
        }
    }

    fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }
}
