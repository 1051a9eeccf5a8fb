//! Checks every operation of the CPU backend against a naive reference in `f64`.

use crate::model::backend::ActivationFunction;
use crate::model::backend_cases::{HostMatrix, OperationCase, operation_cases};
use crate::model::device::Device;

fn rows(matrix: &HostMatrix) -> Vec<Vec<f64>> {
    matrix
        .values
        .chunks(matrix.columns)
        .map(|row| row.iter().map(|&value| value.into()).collect())
        .collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn entry(matrix: &Option<HostMatrix>, row: usize, column: usize) -> f64 {
    matrix.as_ref().map_or(0.0, |matrix| matrix.values[row * matrix.columns + column].into())
}

fn log_softmax(row: &[f64]) -> Vec<f64> {
    let log_sum = row.iter().map(|value| value.exp()).sum::<f64>().ln();
    row.iter().map(|value| value - log_sum).collect()
}

fn apply(function: ActivationFunction, x: f64) -> f64 {
    use std::f64::consts::PI;
    // The normal distribution's mass between 0 and x, by the midpoint rule.
    let mass = || {
        (0..2000)
            .map(|step| (-(x * (f64::from(step) + 0.5) / 2000.0).powi(2) / 2.0).exp())
            .sum::<f64>()
            * x
            / 2000.0
    };
    match function {
        ActivationFunction::Relu => x.max(0.0),
        ActivationFunction::Gelu => x * (0.5 + mass() / (2.0 * PI).sqrt()),
        ActivationFunction::GeluTanh => {
            0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        ActivationFunction::Silu => x / (1.0 + (-x).exp()),
    }
}

fn reference(case: &OperationCase) -> Vec<f64> {
    let mut output = Vec::new();
    match case {
        OperationCase::Gather { table, rows: chosen, scale } => {
            output.extend(
                chosen
                    .iter()
                    .flat_map(|&row| rows(table).remove(row as usize))
                    .map(|x| x * f64::from(*scale)),
            );
        }
        OperationCase::Linear { input, weights, bias } => {
            for input in rows(input) {
                output.extend(
                    rows(weights)
                        .iter()
                        .enumerate()
                        .map(|(at, row)| dot(&input, row) + entry(bias, 0, at)),
                );
            }
        }
        OperationCase::Add { residual, change } => {
            for (row, values) in rows(residual).iter().enumerate() {
                output.extend(values.iter().enumerate().map(|(at, x)| x + entry(change, row, at)));
            }
            // The sum is returned, and is also the new residual.
            output.extend_from_within(..);
        }
        OperationCase::AddNorm { residual, change, weight, bias, epsilon, replaces_residual } => {
            let mut sums = Vec::new();
            for (row, values) in rows(residual).iter().enumerate() {
                let sum: Vec<_> =
                    values.iter().enumerate().map(|(at, x)| x + entry(change, row, at)).collect();
                let mean =
                    if bias.is_some() { sum.iter().sum::<f64>() / sum.len() as f64 } else { 0.0 };
                let variance =
                    sum.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / sum.len() as f64;
                let normal =
                    sum.iter().map(|x| (x - mean) / (variance + f64::from(*epsilon)).sqrt());
                output.extend(
                    normal
                        .enumerate()
                        .map(|(at, x)| x * f64::from(weight.values[at]) + entry(bias, 0, at)),
                );
                sums.extend(sum);
            }
            output.extend(if *replaces_residual { output.clone() } else { sums });
        }
        OperationCase::Activate { input, activation } => {
            for row in rows(input) {
                let (inputs, factors) =
                    row.split_at(if activation.gated { row.len() / 2 } else { row.len() });
                output.extend(inputs.iter().enumerate().map(|(at, &x)| {
                    apply(activation.function, x) * factors.get(at).unwrap_or(&1.0)
                }));
            }
        }
        OperationCase::Attend {
            queries,
            kv_cache,
            heads,
            scale,
            visible_rows,
            positions,
            position_bias,
            relative_keys,
        } => {
            let (kv_cache, width) = (rows(kv_cache), queries.columns / heads);
            for ((query, visible_rows), &position) in
                rows(queries).iter().zip(visible_rows).zip(positions)
            {
                for (head, query) in query.chunks(width).enumerate() {
                    let score = |(key, &row): (i64, &u32)| {
                        let distance = ((key - i64::from(position)).clamp(-8, 8) + 8) as usize;
                        let key = Vec::from_iter((head * width..(head + 1) * width).map(|at| {
                            kv_cache[row as usize][at] + entry(relative_keys, distance, at)
                        }));
                        dot(query, &key) * f64::from(*scale) + entry(position_bias, head, distance)
                    };
                    let weights =
                        log_softmax(&(0..).zip(visible_rows).map(score).collect::<Vec<_>>());
                    output.extend((0..width).map(|at| {
                        let values = visible_rows.iter().map(|&row| {
                            kv_cache[row as usize][queries.columns + head * width + at]
                        });
                        values
                            .zip(&weights)
                            .map(|(value, weight)| value * weight.exp())
                            .sum::<f64>()
                    }));
                }
            }
        }
        OperationCase::LogSoftmax { logits, top_k, picks } => {
            let log_probs: Vec<_> = rows(logits).iter().map(|row| log_softmax(row)).collect();
            for row in &log_probs {
                let mut ranked: Vec<_> = row.iter().enumerate().collect();
                ranked.sort_by(|a, b| b.1.partial_cmp(a.1).unwrap());
                output.extend(
                    ranked[..*top_k]
                        .iter()
                        .flat_map(|&(token, &log_prob)| [token as f64, log_prob]),
                );
            }
            output
                .extend(picks.iter().map(|&[row, token]| log_probs[row as usize][token as usize]));
        }
        OperationCase::Pool { states, rows: spans } => {
            let states = rows(states);
            for span in spans {
                let kept =
                    (span.first..span.gap_first).chain(span.gap_end.max(span.first)..span.end);
                let column = |at: usize| {
                    let values = kept.clone().map(|row| states[row as usize][at]);
                    if span.takes_maximum == 1 {
                        values.fold(f64::MIN, f64::max)
                    } else {
                        values.sum()
                    }
                };
                let pooled: Vec<_> = (0..states[0].len()).map(column).collect();
                let length = dot(&pooled, &pooled).sqrt().max(1e-30);
                output.extend(pooled.iter().map(|value| value / length));
            }
        }
        OperationCase::RowDots { left, right, rows: chosen } => {
            let (left, right) = (rows(left), rows(right));
            output.extend(
                left.iter().zip(chosen).map(|(left, &row)| dot(left, &right[row as usize])),
            );
        }
    }
    output
}

#[test]
fn every_operation_matches_its_definition() {
    for (number, case) in operation_cases(false).iter().enumerate() {
        let (ours, expected) = (
            case.run(&Device::Cpu(crate::model::backend::cpu::Cpu {
                arithmetic: super::Arithmetic::F32,
            }))
            .unwrap(),
            reference(case),
        );
        assert_eq!(ours.len(), expected.len(), "case {number}");
        for (ours, expected) in ours.into_iter().zip(expected) {
            assert!(
                (f64::from(ours) - expected).abs() < 5e-5,
                "case {number}: {ours} is not {expected}"
            );
        }
    }
}
