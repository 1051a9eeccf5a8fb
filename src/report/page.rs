//! Renders a [`RunReport`] as HTML, with one function for each section of the page.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use maud::{Markup, PreEscaped, html};

use super::charts::{bar, histogram, percent, shares};
use super::content::{PreviousRun, RunReport};
use super::rejects::{RejectSummary, ShownReject};
use super::senses::{ShownSense, ShownWord};
use super::sentences::{ExplainedSentences, ShownTarget};
use super::target_sample::{ChangedSubstitute, SampledTarget, TargetSample};
use crate::commands::statistics::RunStatistics;
use crate::engine::Contribution;
use crate::features::{GroupId, definitions};
use crate::store::io::Fingerprint;
use crate::text::brief_number;
use crate::util::progress::describe_duration;

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");
const SUBSTITUTES_SHOWN: usize = 6;
const TARGETS_SHOWN: usize = 20;
/// The length at which any one piece of the corpus's text is cut off.
const MAX_CHARACTERS: usize = 300;

pub fn render(report: &RunReport) -> Markup {
    let body = html! {
        h1 { (report.name) }
        p.note { "Written by " (report.written_by) " in " (time(report.statistics.seconds)) "." }
        .cards { @for (name, count) in counts(&report.statistics) { div { b { (HumanCount(count)) } (name) } } }
        (sentences(&report.explained))
        (senses(report.senses.as_deref()))
        (plots(&report.sample, report.statistics.targets))
        (change(report))
        (stages(&report.statistics))
        (rejects(&report.rejects, report.statistics.rejected))
    };
    // The content security policy lets only the page's own script run, and lets nothing be loaded.
    let nonce = Fingerprint::of_bytes(body.0.as_bytes());
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'nonce-{nonce}'"
    );
    html! {
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "lexsub: " (report.name) }
                style { (PreEscaped(STYLE)) }
            }
            body { (body) script nonce=(nonce) { (PreEscaped(SCRIPT)) } }
        }
    }
}

fn time(seconds: f64) -> String {
    describe_duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// Shortens text from the corpus, and replaces its control characters by spaces.
fn clipped(text: &str) -> String {
    let mut start: String =
        text.chars().take(MAX_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    start.extend(text.chars().nth(MAX_CHARACTERS).map(|_| '…'));
    start
}

fn counts(statistics: &RunStatistics) -> [(&str, u64); 6] {
    let &RunStatistics { files, sentences, tokens, targets, substitutes, rejected, .. } =
        statistics;
    [
        ("files", files),
        ("sentences", sentences),
        ("tokens", tokens),
        ("targets", targets),
        ("substitutes", substitutes),
        ("rejects", rejected),
    ]
}

/// The sample sentences, in which each target is a button that opens its panel.
fn sentences(ExplainedSentences { sentences, targets }: &ExplainedSentences) -> Markup {
    let mut mentioned = BTreeSet::new();
    let shown = sentences.iter().map(|(&id, sentence)| {
        let mut in_sentence: Vec<_> = targets.iter().filter(|(_, target)| target.sentence == id).collect();
        in_sentence.sort_by_key(|(_, target)| target.span.start);
        // Each target comes with the text before it. One that overlaps the last is left out.
        let (mut segments, mut end) = (Vec::new(), 0);
        for (id, target) in in_sentence.into_iter().take(TARGETS_SHOWN) {
            let before = sentence.text.get(end..target.span.start);
            if let Some((before, word)) = before.zip(sentence.text.get(target.span.clone())) {
                segments.push((before, word, format!("t{id}"), target));
                end = target.span.end;
            }
        }
        html! {
            .sentence {
                p {
                    @for (before, word, id, _) in &segments {
                        (clipped(before)) button aria-controls=(id) aria-expanded="false" { (clipped(word)) }
                    }
                    (clipped(&sentence.text[end..])) " " span.note { (clipped(&sentence.location)) }
                }
                @for (_, _, id, target) in &segments { .panel id=(id) hidden { (panel(target, &mut mentioned)) } }
            }
        }
    });
    let shown: Vec<_> = shown.collect();
    let meanings: BTreeMap<_, _> = definitions(GroupId::ALL)
        .into_iter()
        .filter(|(name, _)| mentioned.contains(name.as_str()))
        .collect();
    html! {
        h2 { "Sample sentences" }
        @if shown.is_empty() { p { "No target has two candidates to choose between." } } @else {
            p.note { "Click an underlined word. Beside each substitute are the features that move it furthest from the word's average candidate." }
            @for sentence in shown { (sentence) }
            details {
                summary { "What these features mean" }
                table #meanings { @for (name, meaning) in meanings { tr { th { (name) } td { (meaning) } } } }
            }
        }
    }
}

/// A target's substitutes, with the features that explain them. Adds those features to `mentioned`.
fn panel<'a>(target: &'a ShownTarget, mentioned: &mut BTreeSet<&'a str>) -> Markup {
    let shown = || target.substitutes.values().take(SUBSTITUTES_SHOWN);
    mentioned.extend(shown().flat_map(|one| &one.contributions).map(|one| one.feature.as_str()));
    html! {
        p.note { (clipped(&target.heading)) }
        @if target.substitutes.is_empty() { p { "No substitute was found." } }
        table {
            @for substitute in shown() {
                tr {
                    th { (clipped(&substitute.form)) }
                    td.number { (format!("{:.3}", substitute.score)) }
                    td {
                        @for Contribution { feature, value, effect } in &substitute.contributions {
                            span class=(if *effect > 0.0 { "up" } else { "down" }) {
                                b { (format!("{effect:+.2}")) } " " i { (feature) }
                                @if let Some(value) = value { " = " (brief_number(*value)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn senses(words: Option<&[ShownWord]>) -> Markup {
    html! {
        h2 { "Senses" }
        @match words {
            None => p.note { "Run " code { "lexsub senses" } " on this folder, and the senses of its words appear here." },
            Some([]) => p { "No word has more than one sense in this corpus." },
            Some(words) => table #senses {
                @for (word, senses) in words {
                    @for (at, ShownSense { share, substitutes, example, .. }) in senses.iter().enumerate() {
                        tr {
                            th { @if at == 0 { (clipped(word)) } }
                            td.number { (format!("{:.0}%", 100.0 * share)) }
                            td { b { (clipped(substitutes)) } br; span.note { (clipped(example)) } }
                        }
                    }
                }
            },
        }
    }
}

/// The histograms of scores and the charts of coverage. `total` is the number of all targets of the
/// run.
fn plots(TargetSample { targets, sources }: &TargetSample, total: u64) -> Markup {
    let count = |test: &dyn Fn(&SampledTarget) -> bool| {
        targets.values().filter(|target| test(target)).count() as u64
    };
    let (sampled, answered) = (targets.len() as u64, count(&|target| target.substitutes > 0));
    let by_pos = [("nouns", "n"), ("verbs", "v"), ("adjectives", "a"), ("adverbs", "r")].map(
        |(name, pos)| {
            (
                name,
                count(&|target| target.pos == pos && target.substitutes > 0),
                count(&|target| target.pos == pos),
            )
        },
    );
    let by_number =
        [("none", 0..1), ("1 to 4", 1..5), ("5 to 9", 5..10), ("10 or more", 10..usize::MAX)].map(
            |(name, range)| (name, count(&|target| range.contains(&target.substitutes)), sampled),
        );
    let methods: BTreeSet<_> = targets.values().map(|target| &target.method).collect();
    html! {
        h2 { "Scores and coverage" }
        @if sampled < total { p.note { "From a sample of " (HumanCount(sampled)) " targets." } }
        .grid {
            @for method in methods {
                @let values = |of: fn(&SampledTarget) -> Option<f32>| targets.values().filter(|target| target.method == method).filter_map(of).collect::<Vec<_>>();
                @let (probabilities, scores) = (values(|target| target.probability), values(|target| target.score));
                @if !probabilities.is_empty() {
                    div { h3 { "Probability of the first substitute: " (method) } (histogram(&probabilities, Some([0.0, 1.0]))) }
                } @else if !scores.is_empty() {
                    div { h3 { "Score of the first substitute: " (method) } (histogram(&scores, None)) }
                }
            }
            div { h3 { "Targets that have a substitute" } (shares(by_pos)) }
            div { h3 { "Substitutes for each target" } (shares(by_number)) }
            div { h3 { "Who proposed the first substitute" } (shares(sources.iter().map(|(name, &count)| (name.as_str(), count, answered)))) }
        }
    }
}

fn change(RunReport { statistics, previous, .. }: &RunReport) -> Markup {
    let Some(PreviousRun { name, statistics: old, agreement }) = previous else { return html! {} };
    html! {
        h2 { "Change against " (name) }
        .grid {
            table {
                tr { td {} th.number { "before" } th.number { "now" } th.number { "change" } }
                @for ((name, then), (_, now)) in counts(old).into_iter().zip(counts(statistics)) {
                    @let sign = if now < then { "−" } else if now > then { "+" } else { "" };
                    tr { th { (name) } td.number { (HumanCount(then)) } td.number { (HumanCount(now)) } td.number { (sign) (HumanCount(now.abs_diff(then))) } }
                }
                tr { th { "time" } td.number { (time(old.seconds)) } td.number { (time(statistics.seconds)) } td {} }
            }
            @match agreement {
                None => p.note { "To compare the substitutes too, keep a copy of the earlier folder and give it as --previous." },
                Some(agreement) if agreement.shared == 0 => p { "The two runs share none of the sampled targets." },
                Some(agreement) => div {
                    p { "The first substitute is the same for " b { (percent(agreement.same, agreement.shared)) } " of " (HumanCount(agreement.shared)) " shared targets." }
                    @if !agreement.changes.is_empty() {
                        table {
                            tr { th { "word" } th { "before" } th { "now" } }
                            @for ChangedSubstitute { word, before, now } in &agreement.changes {
                                tr { td { (clipped(word)) } td { (clipped(before)) } td { (clipped(now)) } }
                            }
                        }
                    }
                },
            }
        }
    }
}

fn stages(statistics: &RunStatistics) -> Markup {
    let stages: Vec<_> =
        statistics.stages.clone().sorted_by(|_, a, _, b| b.seconds.total_cmp(&a.seconds)).collect();
    let longest = stages.first().map_or(0.0, |(_, stage)| stage.seconds);
    html! {
        h2 { "Stages" }
        p.note { "Times are summed over threads and machines. Tasks that an earlier run had done take none." }
        table {
            tr { td {} @for name in ["tasks", "reused", "disk", "time"] { th.number { (name) } } td {} }
            @for (name, stage) in &stages {
                tr {
                    th { (name) }
                    td.number { (HumanCount(stage.tasks)) } td.number { (HumanCount(stage.reused)) }
                    td.number { (HumanBytes(stage.bytes)) } td.number { (time(stage.seconds)) } (bar(stage.seconds / longest))
                }
            }
        }
    }
}

fn rejects(RejectSummary { by_source, first }: &RejectSummary, total: u64) -> Markup {
    html! {
        h2 { "Rejects" }
        @if first.is_empty() { p { "Every record was read." } } @else {
            (shares(by_source.iter().map(|(source, count)| (source.as_str(), *count, total))))
            h3 { "The first of them" }
            table {
                @for ShownReject { location, reason } in first {
                    tr { th { (clipped(location)) } td { (clipped(reason)) } }
                }
            }
        }
    }
}
