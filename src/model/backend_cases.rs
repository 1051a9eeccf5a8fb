//! Seeded random inputs for every backend operation. The tests and `lexsub probe` run them to
//! compare the CPU, the GPU and outside reference implementations. The shapes are irregular on
//! purpose, and the logits have ties.

use serde::Serialize;

use super::backend::{
    Activation, ActivationFunction, Attention, AttentionMask, Backend, Norm, PooledRows,
    VisibleKeys,
};
use super::device::Device;
use crate::error::Result;

/// A row-major matrix on the host.
#[derive(Clone, Serialize)]
pub struct HostMatrix {
    pub columns: usize,
    pub values: Vec<f32>,
}

/// One backend operation with its inputs. `lexsub probe` prints it as JSON, whose keys the
/// scripts in `scripts/reference` read.
#[derive(Clone, Serialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum OperationCase {
    Gather {
        table: HostMatrix,
        rows: Vec<u32>,
        scale: f32,
    },
    Linear {
        input: HostMatrix,
        weights: HostMatrix,
        bias: Option<HostMatrix>,
    },
    Add {
        residual: HostMatrix,
        change: Option<HostMatrix>,
    },
    AddNorm {
        residual: HostMatrix,
        /// The sublayer's output, which is added to the residual.
        change: Option<HostMatrix>,
        weight: HostMatrix,
        bias: Option<HostMatrix>,
        epsilon: f32,
        /// True for post-norm, where the normalised sum becomes the new residual.
        replaces_residual: bool,
    },
    Activate {
        input: HostMatrix,
        activation: Activation,
    },
    /// `visible_rows` lists the cache rows that each query attends to, and `positions` gives the
    /// position of each query.
    Attend {
        queries: HostMatrix,
        /// Each row has a key and then its value.
        #[serde(rename = "memory")]
        kv_cache: HostMatrix,
        heads: usize,
        scale: f32,
        #[serde(rename = "seen")]
        visible_rows: Vec<Vec<u32>>,
        positions: Vec<u32>,
        position_bias: Option<HostMatrix>,
        relative_keys: Option<HostMatrix>,
    },
    #[serde(rename = "read_out")]
    LogSoftmax {
        logits: HostMatrix,
        top_k: usize,
        /// Pairs of a row and a token whose log-probabilities are wanted.
        picks: Vec<[u32; 2]>,
    },
    Pool {
        states: HostMatrix,
        rows: Vec<PooledRows>,
    },
    RowDots {
        left: HostMatrix,
        right: HostMatrix,
        rows: Vec<u32>,
    },
}

struct CaseSize {
    rows: usize,
    heads: usize,
    head_width: usize,
    vocabulary: usize,
}

/// Returns the cases of all operations. With `full_size`, the widths are a base-size model's.
pub fn operation_cases(full_size: bool) -> Vec<OperationCase> {
    if full_size {
        let size = CaseSize { rows: 37, heads: 12, head_width: 64, vocabulary: 50_265 };
        return cases_of_size(size).into_iter().chain(tiled_attention(12, 300)).collect();
    }
    // The CUDA kernels read four values at a time if four divides the width, and otherwise one.
    let aligned = CaseSize { rows: 5, heads: 2, head_width: 84, vocabulary: 50_265 };
    let unaligned = CaseSize { rows: 4, heads: 3, head_width: 15, vocabulary: 1031 };
    [aligned, unaligned].into_iter().flat_map(cases_of_size).chain(tiled_attention(2, 35)).collect()
}

/// Random matrices, by their rows, columns and spread. The mean is not zero, so that a norm which
/// forgets to subtract it is caught.
fn random_matrices() -> impl FnMut(usize, usize, f32) -> HostMatrix {
    let mut rng = fastrand::Rng::with_seed(7);
    move |rows, columns, spread| HostMatrix {
        columns,
        values: (0..rows * columns).map(|_| (rng.f32() * 2.0 - 0.9) * spread).collect(),
    }
}

/// Attention at the widths that run on tensor cores, which take 16 queries and 16 keys at a time:
/// over packed sequences whose lengths lie around those edges, and over a tree of `nodes` nodes.
fn tiled_attention(heads: usize, nodes: u32) -> Vec<OperationCase> {
    let mut packed: Vec<Vec<u32>> = Vec::new();
    for length in [1, 16, 3, 17, 15, 33] {
        let first = packed.len() as u32;
        packed.extend((0..length).map(|_| (first..first + length).collect()));
    }
    let (mut tree, mut rng) = (vec![vec![0]], fastrand::Rng::with_seed(3));
    for node in 1..nodes {
        // A trunk of 15 nodes, and then branches from anywhere near the last few.
        let parent = if node < 15 || rng.bool() { node - 1 } else { rng.u32(13..node) };
        tree.push([&tree[parent as usize][..], &[node]].concat());
    }
    let mut random = random_matrices();
    let shapes = [(&packed, 32, false), (&tree, 32, true), (&packed, 64, true), (&tree, 64, false)];
    let case = |(visible_rows, head_width, with_bias): (&Vec<Vec<u32>>, usize, bool)| {
        let positions = (0..)
            .zip(visible_rows)
            .map(|(row, seen)| seen.iter().take_while(|&&key| key != row).count() as u32);
        OperationCase::Attend {
            queries: random(visible_rows.len(), heads * head_width, 1.0),
            kv_cache: random(visible_rows.len(), 2 * heads * head_width, 1.0),
            heads,
            scale: 0.4,
            visible_rows: visible_rows.clone(),
            positions: positions.collect(),
            position_bias: with_bias.then(|| random(heads, 17, 2.0)),
            relative_keys: None,
        }
    };
    let mut cases = Vec::from(shapes.map(case));
    // The last case comes again with its queries in reverse, which must not change their results.
    let mut reversed = cases[cases.len() - 1].clone();
    if let OperationCase::Attend { queries, visible_rows, positions, .. } = &mut reversed {
        queries.values = queries.values.chunks(queries.columns).rev().flatten().copied().collect();
        visible_rows.reverse();
        positions.reverse();
    }
    cases.push(reversed);
    cases
}

fn cases_of_size(CaseSize { rows, heads, head_width, vocabulary }: CaseSize) -> Vec<OperationCase> {
    let width = heads * head_width;
    let mut random = random_matrices();
    let mut cases = vec![OperationCase::Gather {
        table: random(9, width, 1.0),
        rows: vec![8, 0, 3, 3],
        scale: 1.5,
    }];
    for with_bias in [false, true] {
        let bias = with_bias.then(|| random(1, 131, 1.0));
        cases.push(OperationCase::Linear {
            input: random(rows, width, 1.0),
            weights: random(131, width, 0.1),
            bias,
        });
        for with_change in [false, true] {
            cases.push(OperationCase::AddNorm {
                residual: random(rows, 3 * width, 4.0),
                change: with_change.then(|| random(rows, 3 * width, 1.0)),
                weight: random(1, 3 * width, 1.0),
                bias: with_bias.then(|| random(1, 3 * width, 1.0)),
                epsilon: 1e-5,
                replaces_residual: with_bias == with_change,
            });
        }
        cases.push(OperationCase::Add {
            residual: random(rows, 3 * width, 4.0),
            change: with_bias.then(|| random(rows, 3 * width, 1.0)),
        });
    }
    for (with_bias, with_keys) in [(false, false), (true, false), (true, true)] {
        // As in decoding: a run of cache rows, and up to three scattered ones, all below row 128.
        let range_and_branch = |query: u32| {
            (query..query + 1 + query * 23 % 70).chain((0..query % 4).map(|step| 120 + 2 * step))
        };
        cases.push(OperationCase::Attend {
            queries: random(rows, width, 1.0),
            kv_cache: random(128, 2 * width, 1.0),
            heads,
            scale: 0.4,
            visible_rows: (0..rows as u32).map(|query| range_and_branch(query).collect()).collect(),
            positions: (0..rows as u32).map(|query| query * 11 % 40).collect(),
            position_bias: with_bias.then(|| random(heads, 17, 2.0)),
            relative_keys: with_keys.then(|| random(17, width, 1.0)),
        });
    }
    use ActivationFunction::{Gelu, GeluTanh, Relu, Silu};
    for function in [Relu, Gelu, GeluTanh, Silu] {
        for gated in [false, true] {
            cases.push(OperationCase::Activate {
                input: random(rows, 2 * width, 6.0),
                activation: Activation { function, gated },
            });
        }
    }
    for top_k in [0, 1, 2, 50, 256] {
        let mut logits = random(2, vocabulary, 20.0);
        logits.values.iter_mut().for_each(|logit| *logit = (*logit * 4.0).round() / 4.0);
        if top_k == 50 {
            // In rising order, every logit is among the best so far.
            logits.values[..vocabulary].sort_by(f32::total_cmp);
        }
        cases.push(OperationCase::LogSoftmax {
            logits,
            top_k,
            picks: vec![[1, 0], [0, vocabulary as u32 - 1], [1, 700]],
        });
    }
    let spans =
        [[0, 9, 0, 0, 0], [2, 8, 3, 5, 0], [4, 5, 0, 0, 0], [3, 3, 0, 0, 0], [1, 7, 0, 0, 1]];
    cases.push(OperationCase::Pool {
        states: random(9, width, 2.0),
        rows: spans.map(bytemuck::cast).into(),
    });
    cases.push(OperationCase::RowDots {
        left: random(3, width, 1.0),
        right: random(5, width, 0.1),
        rows: vec![4, 0, 4],
    });
    cases
}

impl OperationCase {
    /// Runs the operation, and returns everything that it outputs or modifies as one flat list.
    pub fn run(&self, device: &Device) -> Result<Vec<f32>> {
        match device {
            Device::Cpu(cpu) => self.run_on(cpu),
            Device::Cuda(cuda) => self.run_on(cuda),
        }
    }

    fn run_on<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        let upload = |matrix: &HostMatrix| backend.upload(&matrix.values, matrix.columns);
        let optional = |matrix: &Option<HostMatrix>| matrix.as_ref().map(upload).transpose();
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
            Self::Add { residual, change } => {
                let mut residual = upload(residual)?;
                let sum = backend.add(&mut residual, optional(change)?.as_ref())?;
                return Ok(backend.download_all(&[&sum, &residual])?.concat());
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
            Self::Attend {
                queries,
                kv_cache,
                heads,
                scale,
                visible_rows,
                positions,
                position_bias,
                relative_keys,
            } => {
                let relative_keys = optional(relative_keys)?;
                let (mask, bias) =
                    (attention_mask(backend, visible_rows, positions)?, optional(position_bias)?);
                let attention = Attention {
                    heads: *heads,
                    scale: *scale,
                    mask: &mask,
                    position_bias: bias.as_ref(),
                    relative_keys: relative_keys.as_ref(),
                };
                backend.attend(&upload(queries)?, &upload(kv_cache)?, &attention)?
            }
            Self::LogSoftmax { logits, top_k, picks } => {
                backend.log_softmax(&upload(logits)?, *top_k, picks)?
            }
            Self::Pool { states, rows } => backend.pool(&upload(states)?, rows)?,
            Self::RowDots { left, right, rows } => {
                backend.row_dots(&upload(left)?, &upload(right)?, rows)?
            }
        };
        backend.download(&output)
    }
}

/// Splits the visible rows of each query into a leading contiguous range and the scattered rest.
fn attention_mask<B: Backend>(
    backend: &B,
    visible_rows: &[Vec<u32>],
    positions: &[u32],
) -> Result<AttentionMask<B>> {
    let (mut queries, mut all_scattered) = (Vec::new(), Vec::new());
    for (visible_rows, &position) in visible_rows.iter().zip(positions) {
        let rows = visible_rows
            .iter()
            .zip(visible_rows[0]..)
            .take_while(|(row, next)| **row == *next)
            .count();
        let (first_scattered, scattered) =
            (all_scattered.len() as u32, (visible_rows.len() - rows) as u32);
        queries.push(VisibleKeys {
            first_row: visible_rows[0],
            rows: rows as u32,
            first_scattered,
            scattered,
            position,
        });
        all_scattered.extend(&visible_rows[rows..]);
    }
    AttentionMask::upload(backend, &queries, &all_scattered)
}
