//! Reading a page into the steps that its reader would take.
//!
//! A block of code is marked by words after its language, which the web does not show.
//!
//! | On the page | Is |
//! |---|---|
//! | a block of `sh` | commands, which must succeed; with `status=N`, the last must exit with N |
//! | a block of `console` | the same after each `$ `, and their output |
//! | a block of `text` | output of the commands before it; `vary=A,B` names pieces that may differ |
//! | a block of `text advice` | the same, but what follows a label such as `Look first:` depends on the machine |
//! | a block with `file=NAME` or `append=NAME` | written to that file |
//! | a block with `from=NAME` | an excerpt of that file |
//! | inline code that holds ` -- ./` | a command |
//! | `<!-- test: COMMANDS -->` | commands that readers do not see |
//! | `<!-- machines: A B -->` | the machines to run the page on; a block with `on=A` is for one of them |

use std::process::{Command, Stdio};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::shape::without_advice;

pub struct Page {
    pub machines: Vec<String>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub line: usize,
    /// The only machine that it is for.
    pub machine: Option<String>,
    pub action: Action,
    pub text: String,
}

pub enum Action {
    /// Runs one command. The output of a block's commands is joined, from its first on.
    Run {
        status: u8,
        is_first: bool,
    },
    Write {
        file: String,
        appends: bool,
    },
    CompareWithFile(String),
    CompareWithOutput {
        varying: Vec<String>,
    },
}

#[derive(Default)]
struct Marks {
    machine: Option<String>,
    status: u8,
    varying: Vec<String>,
    has_advice: bool,
}

impl Page {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut page = Self { machines: vec!["no-pmu".into()], steps: vec![] };
        let mut body = String::new();
        let mut info = String::new();
        for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            let line = text[..span.start].matches('\n').count() + 1;
            let added = match event {
                Event::Start(tag) => {
                    body.clear();
                    info = match tag {
                        Tag::CodeBlock(CodeBlockKind::Fenced(words)) => words.into_string(),
                        _ => String::new(),
                    };
                    continue;
                }
                Event::Text(part) | Event::Html(part) => {
                    body += &part;
                    continue;
                }
                Event::End(TagEnd::CodeBlock) => page.add_block(line + 1, &info, &body),
                Event::End(TagEnd::HtmlBlock) => page.add_comment(line, &body),
                Event::InlineHtml(html) => page.add_comment(line, &html),
                Event::Code(code) if code.contains(" -- ./") => {
                    page.add_commands(line, &code, &Marks::default())
                }
                _ => continue,
            };
            added.map_err(|fault| format!("line {line}: {fault}"))?;
        }
        page.check_that_scripts_are_run()?;
        Ok(page)
    }

    fn add(&mut self, line: usize, marks: &Marks, action: Action, text: &str) {
        self.steps.push(Step { line, machine: marks.machine.clone(), action, text: text.into() });
    }

    fn add_comment(&mut self, line: usize, html: &str) -> Result<(), String> {
        let words = html.trim().trim_end_matches("-->");
        if let Some(names) = words.strip_prefix("<!-- machines:") {
            self.machines = names.split_whitespace().map(Into::into).collect();
        } else if let Some(commands) = words.strip_prefix("<!-- test:") {
            self.add_commands(line, commands, &Marks::default())?;
        }
        Ok(())
    }

    fn add_block(&mut self, line: usize, info: &str, body: &str) -> Result<(), String> {
        let mut words = info.split_whitespace();
        let (language, mut marks, mut action) = (words.next(), Marks::default(), None);
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("advice", "") => marks.has_advice = true,
                ("on", name) if self.machines.iter().any(|machine| machine == name) => {
                    marks.machine = Some(name.into())
                }
                ("on", name) => return Err(format!("{name} is not among the page's machines")),
                ("status", status) => marks.status = status.parse().map_err(|_| word)?,
                ("vary", pieces) => marks.varying = pieces.split(',').map(Into::into).collect(),
                ("from", file) => action = Some(Action::CompareWithFile(file.into())),
                (how @ ("file" | "append"), file) => {
                    action = Some(Action::Write { file: file.into(), appends: how == "append" })
                }
                _ => return Err(format!("unknown mark {word}")),
            }
        }
        match (action, language) {
            (Some(action), _) => self.add(line, &marks, action, body),
            (_, Some("sh")) => self.add_commands(line, body, &marks)?,
            (_, Some("console")) => self.add_console(line, body, marks)?,
            (_, Some("text")) => self.add_output(line, body, &marks),
            _ => return Err("this block would not be run: see tests/manual/page.rs".into()),
        }
        Ok(())
    }

    fn add_output(&mut self, line: usize, text: &str, marks: &Marks) {
        let text = if marks.has_advice { &without_advice(text) } else { text };
        self.add(line, marks, Action::CompareWithOutput { varying: marks.varying.clone() }, text);
    }

    fn add_commands(&mut self, mut line: usize, text: &str, marks: &Marks) -> Result<(), String> {
        let (mut rest, mut is_first) = (text.trim_end(), true);
        while !rest.is_empty() {
            let command;
            (command, rest) = split_off_command(rest)?;
            let status = if rest.is_empty() { marks.status } else { 0 };
            self.add(line, marks, Action::Run { status, is_first }, command);
            (line, is_first) = (line + command.lines().count(), false);
        }
        Ok(())
    }

    fn add_console(&mut self, mut line: usize, text: &str, mut marks: Marks) -> Result<(), String> {
        let text = text.strip_prefix("$ ").ok_or("a console block starts with `$ `")?;
        let (parts, status) = (text.split("\n$ ").collect::<Vec<_>>(), marks.status);
        for (index, part) in parts.iter().enumerate() {
            let (command, output) = split_off_command(part)?;
            marks.status = if index + 1 == parts.len() { status } else { 0 };
            self.add_commands(line, command, &marks)?;
            self.add_output(line + command.lines().count(), output, &marks);
            line += part.split('\n').count();
        }
        Ok(())
    }

    fn check_that_scripts_are_run(&self) -> Result<(), String> {
        let runs = |step: &Step| matches!(step.action, Action::Run { .. });
        for (index, step) in self.steps.iter().enumerate() {
            if let Action::Write { file, .. } = &step.action
                && [".sh", ".py", ".ipy", ".yml", ".yaml"].iter().any(|end| file.ends_with(end))
                && !self.steps[index..].iter().any(|step| runs(step) && step.text.contains(file))
            {
                return Err(format!("line {}: no later command names {file}", step.line));
            }
        }
        if self.steps.iter().any(runs) { Ok(()) } else { Err("it has no command".into()) }
    }
}

/// Takes lines until the shell finds them whole, as it does when they are typed.
fn split_off_command(text: &str) -> Result<(&str, &str), String> {
    let is_whole = |command: &str| {
        let mut parser = Command::new("bash");
        let parsed = parser.args(["-n", "-c", command]).stdin(Stdio::null()).output().unwrap();
        // An open here-document gets only a warning.
        parsed.status.success() && parsed.stderr.is_empty() && !command.ends_with("\\\n")
    };
    let ends = text.match_indices('\n').map(|(at, _)| at + 1).chain([text.len()]);
    let mut splits = ends.map(|end| text.split_at(end));
    splits.find(|(command, _)| is_whole(command)).ok_or(format!("not a whole command: {text}"))
}
