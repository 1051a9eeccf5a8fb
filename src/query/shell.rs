//! The interactive shell of `lexsub sql`, with line editing, a history, completion of names, and
//! Ctrl-C to stop a query.

use std::io::{self, Write};
use std::sync::Mutex;

use clap::ValueEnum;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use futures::future::{AbortHandle, abortable};
use rustyline::completion::{Completer, extract_word};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::database::Database;
use super::output::OutputFormat;
use crate::error::{Error, Result};
use crate::store::io::cache_home;
use crate::util::progress::Progress;
use crate::util::threads::lock;

const HELP: &str = "End a query with a semicolon. Tab completes a name, and Ctrl-C stops a query.
  .tables          list the tables
  .columns TABLE   list a table's columns
  .format NAME     table, csv, spreadsheet or json
  .quit            leave, as Ctrl-D does
";
const KEYWORDS: &str = "AND ASC BY CASE COPY CREATE DESC DESCRIBE DISTINCT EXPLAIN FROM GROUP HAVING JOIN LIKE LIMIT NOT NULL ORDER SELECT USING VIEW WHERE WITH";

/// Completes the word before the cursor from a list of names, ignoring case.
struct NameCompleter(Vec<String>);

impl NameCompleter {
    /// Returns the start of the last word of `line`, and the names that could complete it.
    fn completions(&self, line: &str) -> (usize, Vec<String>) {
        let starting = |breaks: fn(char) -> bool| {
            let (start, word) = extract_word(line, line.len(), None, breaks);
            let fits = |name: &&String| {
                !word.is_empty() && name.to_lowercase().starts_with(&word.to_lowercase())
            };
            (start, self.0.iter().filter(fits).cloned().collect::<Vec<_>>())
        };
        // A dot is part of an attached table's name, but also follows an alias.
        let with_dots = starting(|c| !c.is_alphanumeric() && !"_.".contains(c));
        if with_dots.1.is_empty() {
            starting(|c| !c.is_alphanumeric() && c != '_')
        } else {
            with_dots
        }
    }
}

impl Completer for NameCompleter {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.completions(&line[..at]))
    }
}

impl rustyline::hint::Hinter for NameCompleter {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for NameCompleter {}
impl rustyline::validate::Validator for NameCompleter {}
impl rustyline::Helper for NameCompleter {}

/// Whether `sql` ends in a semicolon that is outside any string or comment.
fn is_complete(sql: &str) -> bool {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon)
}

/// The handle by which the signal thread stops the shell's current query.
static RUNNING_QUERY: Mutex<Option<AbortHandle>> = Mutex::new(None);

/// Stops the shell's current query. Returns false if no query is running.
pub fn cancel_query() -> bool {
    lock(&RUNNING_QUERY).take().inspect(AbortHandle::abort).is_some()
}

/// Runs `sql`, and returns `None` if Ctrl-C cancelled it.
fn execute_until_cancelled(
    database: &Database,
    sql: &str,
    format: OutputFormat,
) -> Option<Result<()>> {
    let mut out = io::stdout();
    let (query, handle) = abortable(database.execute_async(sql, format, &mut out));
    *lock(&RUNNING_QUERY) = Some(handle);
    let outcome = database.runtime.block_on(query);
    *lock(&RUNNING_QUERY) = None;
    outcome.ok()
}

/// Reads and runs queries until the user leaves. A failed query prints its error, and the shell
/// goes on.
pub fn run_shell(
    database: &Database,
    mut format: OutputFormat,
    progress: &dyn Progress,
) -> Result<()> {
    let terminal_error =
        |cause: ReadlineError| Error::Failed(format!("cannot use the terminal: {cause}"));
    let mut names = database.completion_names();
    names.extend(
        KEYWORDS
            .split(' ')
            .chain([".tables", ".columns", ".format", ".help", ".quit"])
            .map(String::from),
    );
    names.sort();
    names.dedup();
    let open_editor = |history| {
        let config = Config::builder().completion_type(CompletionType::List).build();
        let mut editor = Editor::<NameCompleter, FileHistory>::with_history(config, history)?;
        editor.set_helper(Some(NameCompleter(names.clone())));
        Ok(editor)
    };
    let mut editor = open_editor(FileHistory::new()).map_err(terminal_error)?;
    // The shell works without a history file, so errors in reading or writing it are ignored.
    let history = cache_home()
        .map(|home| home.join("lexsub"))
        .filter(|own| std::fs::create_dir_all(own).is_ok());
    let history =
        history.map(|own| own.join("sql-history")).inspect(|file| _ = editor.load_history(file));
    let (mut out, mut entry) = (io::stdout(), String::new());
    write!(out, "Tables: {}.\n{HELP}", database.table_names().join(", ")).map_err(Error::Stdout)?;
    loop {
        match editor.readline(if entry.is_empty() { "lexsub> " } else { "   ...> " }) {
            Ok(line) => entry += &(line + "\n"),
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => entry.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(terminal_error(cause)),
        }
        let text = entry.trim();
        let words: Vec<_> = text.trim_end_matches(';').split_whitespace().collect();
        let outcome = match words[..] {
            [] => Ok(()),
            [".quit" | ".exit" | "quit" | "exit" | "\\q"] => return Ok(()),
            [".tables" | "\\d"] => {
                database.table_list_sql().and_then(|sql| database.execute(&sql, format, &mut out))
            }
            [".columns" | "\\d", table] => {
                database.execute(&format!("DESCRIBE {table}"), format, &mut out)
            }
            [".format", name] => match OutputFormat::from_str(name, true) {
                Ok(OutputFormat::Parquet) | Err(_) => {
                    Err(Error::Usage("the formats are table, csv, spreadsheet and json".into()))
                }
                Ok(chosen) => {
                    format = chosen;
                    Ok(())
                }
            },
            [first, ..] if first.starts_with(['.', '\\']) || first == "help" => {
                out.write_all(HELP.as_bytes()).map_err(Error::Stdout)
            }
            _ if is_complete(text) => {
                // Rustyline's editor intercepts SIGINT for as long as it exists, so it is dropped
                // while the query runs.
                let entries = std::mem::take(editor.history_mut());
                drop(editor);
                let outcome = execute_until_cancelled(database, text, format);
                editor = open_editor(entries).map_err(terminal_error)?;
                outcome.unwrap_or_else(|| {
                    progress.note("stopped");
                    Ok(())
                })
            }
            _ => continue,
        };
        outcome.unwrap_or_else(|error| progress.note(&format!("error: {error}")));
        _ = editor.add_history_entry(text);
        history.iter().for_each(|file| _ = editor.append_history(file));
        entry.clear();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_bare_semicolon_ends_a_query() {
        assert!(super::is_complete("SELECT 1; -- a note"));
        assert!(!super::is_complete("SELECT 1, -- a note;") && !super::is_complete("SELECT 'a;"));
    }

    #[test]
    fn a_name_is_completed_after_an_alias_and_within_an_attached_run() {
        let names =
            super::NameCompleter(["SELECT", "old.targets", "target_id"].map(String::from).into());
        assert_eq!(names.completions("sel"), (0, vec!["SELECT".into()]));
        assert_eq!(names.completions("FROM old.t"), (5, vec!["old.targets".into()]));
        assert_eq!(names.completions("ON (t.tar"), (6, vec!["target_id".into()]));
    }
}
