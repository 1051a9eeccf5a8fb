//! Draws the report's bar charts and histograms in plain HTML and CSS.

use indicatif::HumanCount;
use maud::{Markup, html};

use crate::text::brief_number;

const BINS: usize = 20;

/// A table cell with a bar that fills `share` of its width.
pub fn bar(share: f64) -> Markup {
    let share = if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 };
    html! { td.bar { div style={ "width:" (format!("{:.1}%", 100.0 * share)) } {} } }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A bar chart with a row for each `(label, part, whole)`.
pub fn shares<'a>(rows: impl IntoIterator<Item = (&'a str, u64, u64)>) -> Markup {
    html! {
        table {
            @for (label, part, whole) in rows {
                tr { th { (label) } td.number { (HumanCount(part)) } td.number { (percent(part, whole)) } (bar(part as f64 / whole as f64)) }
            }
        }
    }
}

/// A histogram over `range`, or else from the least value to the greatest.
pub fn histogram(values: &[f32], range: Option<[f32; 2]>) -> Markup {
    let [least, most] = range.unwrap_or_else(|| {
        values
            .iter()
            .fold([f32::MAX, f32::MIN], |[least, most], &value| [least.min(value), most.max(value)])
    });
    let (mut counts, width) = ([0u64; BINS], (most - least) / BINS as f32);
    values.iter().for_each(|value| counts[(((value - least) / width) as usize).min(BINS - 1)] += 1);
    let tallest = counts.into_iter().max().unwrap_or(0);
    let edge = |bin: usize| brief_number(least + width * bin as f32);
    html! {
        .histogram role="img" aria-label="histogram" {
            @for (bin, count) in counts.into_iter().enumerate() {
                div style={ "height:" (percent(count, tallest)) } title={ (edge(bin)) " to " (edge(bin + 1)) ": " (HumanCount(count)) " targets" } {}
            }
        }
        .axis { @for bin in (0..=BINS).step_by(BINS / 4) { span { (edge(bin)) } } }
        p.note { "The tallest column is " (HumanCount(tallest)) " of " (HumanCount(values.len() as u64)) " targets." }
    }
}
