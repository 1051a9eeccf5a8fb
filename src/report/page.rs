//! The sections of the page.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use maud::{Markup, PreEscaped, html};

use super::Report;
use super::charts::{bar, histogram, percent, shares};
use super::showcase::{Showcase, ShownTarget};
use super::survey::{Rejects, Survey, Surveyed};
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
/// Of any one piece of the user's text.
const MOST_CHARACTERS: usize = 300;

pub fn render(report: &Report) -> Markup {
    let body = html! {
        h1 { (report.name) }
        p.note { "Written by " (report.written_by) " in " (time(report.figures.seconds)) "." }
        .cards { @for (name, count) in counts(&report.figures) { div { b { (HumanCount(count)) } (name) } } }
        (sentences(&report.showcase))
        (plots(&report.survey, report.figures.targets))
        (change(report))
        (stages(&report.figures))
        (rejects(&report.rejects, report.figures.rejected))
    };
    // Only our own script can run, and nothing can be loaded.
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

fn clipped(text: &str) -> String {
    let mut start: String =
        text.chars().take(MOST_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    start.extend(text.chars().nth(MOST_CHARACTERS).map(|_| '…'));
    start
}

fn counts(figures: &RunStatistics) -> [(&str, u64); 6] {
    let &RunStatistics { files, sentences, tokens, targets, substitutes, rejected, .. } = figures;
    [
        ("files", files),
        ("sentences", sentences),
        ("tokens", tokens),
        ("targets", targets),
        ("substitutes", substitutes),
        ("rejects", rejected),
    ]
}

fn sentences(Showcase { sentences, targets }: &Showcase) -> Markup {
    let mut named = BTreeSet::new();
    let shown = sentences.iter().map(|(&id, sentence)| {
        let mut own: Vec<_> = targets.iter().filter(|(_, target)| target.sentence == id).collect();
        own.sort_by_key(|(_, target)| target.span.start);
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (id, target) in own.into_iter().take(TARGETS_SHOWN) {
            if let Some((before, word)) = sentence.text.get(end..target.span.start).zip(sentence.text.get(target.span.clone())) {
                pieces.push((before, word, format!("t{id}"), target));
                end = target.span.end;
            }
        }
        html! {
            .sentence {
                p {
                    @for (before, word, id, _) in &pieces {
                        (clipped(before)) button aria-controls=(id) aria-expanded="false" { (clipped(word)) }
                    }
                    (clipped(&sentence.text[end..])) " " span.note { (clipped(&sentence.place)) }
                }
                @for (_, _, id, target) in &pieces { .panel id=(id) hidden { (panel(target, &mut named)) } }
            }
        }
    });
    let shown: Vec<_> = shown.collect();
    let meanings: BTreeMap<_, _> = definitions(GroupId::ALL)
        .into_iter()
        .filter(|(name, _)| named.contains(name.as_str()))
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

/// Adds the features that it names to `named`.
fn panel<'a>(target: &'a ShownTarget, named: &mut BTreeSet<&'a str>) -> Markup {
    let shown = || target.substitutes.values().take(SUBSTITUTES_SHOWN);
    named.extend(shown().flat_map(|one| &one.reasons).map(|reason| reason.feature.as_str()));
    html! {
        p.note { (clipped(&target.heading)) }
        @if target.substitutes.is_empty() { p { "No substitute was found." } }
        table {
            @for substitute in shown() {
                tr {
                    th { (clipped(&substitute.form)) }
                    td.number { (format!("{:.3}", substitute.figure)) }
                    td {
                        @for Contribution { feature, value, effect } in &substitute.reasons {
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

fn plots(Survey { targets, sources }: &Survey, all: u64) -> Markup {
    let count = |test: &dyn Fn(&Surveyed) -> bool| {
        targets.values().filter(|target| test(target)).count() as u64
    };
    let (surveyed, answered) = (targets.len() as u64, count(&|target| target.substitutes > 0));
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
            |(name, range)| (name, count(&|target| range.contains(&target.substitutes)), surveyed),
        );
    let methods: BTreeSet<_> = targets.values().map(|target| &target.method).collect();
    html! {
        h2 { "Scores and coverage" }
        @if surveyed < all { p.note { "From a sample of " (HumanCount(surveyed)) " targets." } }
        .grid {
            @for method in methods {
                @let values = |of: fn(&Surveyed) -> Option<f32>| targets.values().filter(|target| target.method == method).filter_map(of).collect::<Vec<_>>();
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

fn change(Report { figures, previous, .. }: &Report) -> Markup {
    let Some((name, old, agreement)) = previous else { return html! {} };
    html! {
        h2 { "Change against " (name) }
        .grid {
            table {
                tr { td {} th.number { "before" } th.number { "now" } th.number { "change" } }
                @for ((name, then), (_, now)) in counts(old).into_iter().zip(counts(figures)) {
                    @let sign = if now < then { "−" } else if now > then { "+" } else { "" };
                    tr { th { (name) } td.number { (HumanCount(then)) } td.number { (HumanCount(now)) } td.number { (sign) (HumanCount(now.abs_diff(then))) } }
                }
                tr { th { "time" } td.number { (time(old.seconds)) } td.number { (time(figures.seconds)) } td {} }
            }
            @match agreement {
                None => p.note { "To compare the substitutes too, keep a copy of the earlier folder and give it as --previous." },
                Some(agreement) if agreement.shared == 0 => p { "The two runs share none of the sampled targets." },
                Some(agreement) => div {
                    p { "The first substitute is the same for " b { (percent(agreement.same, agreement.shared)) } " of " (HumanCount(agreement.shared)) " shared targets." }
                    @if !agreement.changes.is_empty() {
                        table {
                            tr { th { "word" } th { "before" } th { "now" } }
                            @for words in &agreement.changes { tr { @for word in words { td { (clipped(word)) } } } }
                        }
                    }
                },
            }
        }
    }
}

fn stages(figures: &RunStatistics) -> Markup {
    let stages: Vec<_> =
        figures.stages.clone().sorted_by(|_, a, _, b| b.seconds.total_cmp(&a.seconds)).collect();
    let longest = stages.first().map_or(0.0, |(_, facts)| facts.seconds);
    html! {
        h2 { "Stages" }
        p.note { "Times are summed over threads and machines. Tasks that an earlier run had done take none." }
        table {
            tr { td {} @for name in ["tasks", "reused", "disk", "time"] { th.number { (name) } } td {} }
            @for (name, facts) in &stages {
                tr {
                    th { (name) }
                    td.number { (HumanCount(facts.tasks)) } td.number { (HumanCount(facts.reused)) }
                    td.number { (HumanBytes(facts.bytes)) } td.number { (time(facts.seconds)) } (bar(facts.seconds / longest))
                }
            }
        }
    }
}

fn rejects(Rejects { by_source, first }: &Rejects, all: u64) -> Markup {
    html! {
        h2 { "Rejects" }
        @if first.is_empty() { p { "Every record was read." } } @else {
            (shares(by_source.iter().map(|(source, count)| (source.as_str(), *count, all))))
            h3 { "The first of them" }
            table { @for [place, reason] in first { tr { th { (clipped(place)) } td { (clipped(reason)) } } } }
        }
    }
}
