//! Seeded inputs for every backend operation, so that devices can be compared with each other and
//! with outside references. Shapes are ragged on purpose, and logits have ties.

use serde::Serialize;

use super::backend::{Activation, Attention, Backend, Function, Norm, Sight, Sights};
use super::device::Device;
use crate::error::Result;

#[derive(Clone, Serialize)]
pub struct Values {
    pub columns: usize,
    pub values: Vec<f32>,
}

#[derive(Serialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Case {
    Gather {
        table: Values,
        rows: Vec<u32>,
        scale: f32,
    },
    Linear {
        input: Values,
        weights: Values,
        bias: Option<Values>,
    },
    AddNorm {
        residual: Values,
        change: Option<Values>,
        weight: Values,
        bias: Option<Values>,
        epsilon: f32,
        replaces_residual: bool,
    },
    Activate {
        input: Values,
        activation: Activation,
    },
    /// `seen` lists the memory rows of each query, and `positions` its position.
    Attend {
        queries: Values,
        memory: Values,
        heads: usize,
        scale: f32,
        seen: Vec<Vec<u32>>,
        positions: Vec<u32>,
        position_bias: Option<Values>,
    },
    ReadOut {
        logits: Values,
        top_k: usize,
        picks: Vec<[u32; 2]>,
    },
}

/// With `full_size`, the widths are those of a base-size model.
pub fn all(full_size: bool) -> Vec<Case> {
    // Kernels take a width that four divides in packs, and any other one value at a time.
    let sizes: &[_] =
        if full_size { &[[37, 12, 64, 50_265]] } else { &[[5, 2, 84, 50_265], [4, 3, 15, 1031]] };
    sizes.iter().copied().flat_map(of_size).collect()
}

fn of_size([rows, heads, head_width, vocabulary]: [usize; 4]) -> Vec<Case> {
    let width = heads * head_width;
    let mut rng = fastrand::Rng::with_seed(7);
    let mut random = |rows: usize, columns: usize, spread: f32| Values {
        columns,
        values: (0..rows * columns).map(|_| (rng.f32() * 2.0 - 0.9) * spread).collect(),
    };
    let mut cases =
        vec![Case::Gather { table: random(9, width, 1.0), rows: vec![8, 0, 3, 3], scale: 1.5 }];
    for with_bias in [false, true] {
        let bias = with_bias.then(|| random(1, 131, 1.0));
        cases.push(Case::Linear {
            input: random(rows, width, 1.0),
            weights: random(131, width, 0.1),
            bias,
        });
        for with_change in [false, true] {
            cases.push(Case::AddNorm {
                residual: random(rows, 3 * width, 4.0),
                change: with_change.then(|| random(rows, 3 * width, 1.0)),
                weight: random(1, 3 * width, 1.0),
                bias: with_bias.then(|| random(1, 3 * width, 1.0)),
                epsilon: 1e-5,
                replaces_residual: with_bias == with_change,
            });
        }
        let stretch_and_branch = |query: u32| {
            (query..query + 1 + query * 23 % 70).chain((0..query % 4).map(|step| 120 + 2 * step))
        };
        cases.push(Case::Attend {
            queries: random(rows, width, 1.0),
            memory: random(128, 2 * width, 1.0),
            heads,
            scale: 0.4,
            seen: (0..rows as u32).map(|query| stretch_and_branch(query).collect()).collect(),
            positions: (0..rows as u32).map(|query| query * 11 % 40).collect(),
            position_bias: with_bias.then(|| random(heads, 17, 2.0)),
        });
    }
    for function in [Function::Relu, Function::Gelu, Function::GeluTanh] {
        for gated in [false, true] {
            cases.push(Case::Activate {
                input: random(rows, 2 * width, 6.0),
                activation: Activation { function, gated },
            });
        }
    }
    for top_k in [0, 1, 50] {
        let mut logits = random(2, vocabulary, 20.0);
        logits.values.iter_mut().for_each(|logit| *logit = (*logit * 4.0).round() / 4.0);
        cases.push(Case::ReadOut {
            logits,
            top_k,
            picks: vec![[1, 0], [0, vocabulary as u32 - 1], [1, 700]],
        });
    }
    cases
}

impl Case {
    /// All that the operation returns or changes, in one list.
    pub fn run(&self, device: &Device) -> Result<Vec<f32>> {
        match device {
            Device::Cpu(cpu) => self.run_on(cpu),
            Device::Cuda(cuda) => self.run_on(&**cuda),
        }
    }

    fn run_on<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        let upload = |matrix: &Values| backend.upload(&matrix.values, matrix.columns);
        let optional = |matrix: &Option<Values>| matrix.as_ref().map(upload).transpose();
        let output = match self {
            Self::Gather { table, rows, scale } => {
                // Growing the table row by row checks `append` too.
                let mut grown = backend.upload(&[], table.columns)?;
                for row in table.values.chunks(table.columns) {
                    backend.append(&mut grown, &backend.upload(row, table.columns)?)?;
                }
                backend.gather(&grown, &backend.upload_indices(rows)?, *scale)?
            }
            Self::Linear { input, weights, bias } => {
                let bias = bias.as_ref().map(|bias| bias.values.as_slice());
                backend.linear(
                    &upload(input)?,
                    &backend.prepare_linear(&weights.values, weights.columns, bias)?,
                )?
            }
            &Self::AddNorm {
                ref residual,
                ref change,
                ref weight,
                ref bias,
                epsilon,
                replaces_residual,
            } => {
                let norm = Norm {
                    weight: upload(weight)?,
                    bias: optional(bias)?,
                    epsilon,
                    replaces_residual,
                };
                let mut residual = upload(residual)?;
                let mut output =
                    backend.add_norm(&mut residual, optional(change)?.as_ref(), &norm)?;
                backend.append(&mut output, &residual)?;
                output
            }
            Self::Activate { input, activation } => {
                backend.activate(upload(input)?, *activation)?
            }
            Self::Attend { queries, memory, heads, scale, seen, positions, position_bias } => {
                let (sights, bias) = (sights(backend, seen, positions)?, optional(position_bias)?);
                let attention = Attention {
                    heads: *heads,
                    scale: *scale,
                    sights: &sights,
                    position_bias: bias.as_ref(),
                };
                backend.attend(&upload(queries)?, &upload(memory)?, &attention)?
            }
            Self::ReadOut { logits, top_k, picks } => {
                let readout = backend.read_out(&upload(logits)?, *top_k, picks)?;
                let top =
                    readout.top.into_iter().flat_map(|(token, log_prob)| [token as f32, log_prob]);
                return Ok(top.chain(readout.picked).collect());
            }
        };
        backend.download(&output)
    }
}

fn sights<B: Backend>(backend: &B, seen: &[Vec<u32>], positions: &[u32]) -> Result<Sights<B>> {
    let (mut sights, mut all_scattered) = (Vec::new(), Vec::new());
    for (seen, &position) in seen.iter().zip(positions) {
        let rows = seen.iter().zip(seen[0]..).take_while(|(row, next)| **row == *next).count();
        let (first_scattered, scattered) = (all_scattered.len() as u32, (seen.len() - rows) as u32);
        sights.push(Sight {
            first_row: seen[0],
            rows: rows as u32,
            first_scattered,
            scattered,
            position,
        });
        all_scattered.extend(&seen[rows..]);
    }
    Sights::upload(backend, &sights, &all_scattered)
}
