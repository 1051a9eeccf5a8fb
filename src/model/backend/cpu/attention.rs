//! Multi-head attention for the CPU backend. Query rows are independent, and each is computed by
//! one thread with SIMD instructions.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::matrix::CpuMatrix;
use crate::model::backend::operations::{Attention, Backend, VisibleKeys};

/// See [`Backend::attend`].
pub fn attend<B>(queries: &CpuMatrix, kv_cache: &CpuMatrix, attention: &Attention<B>) -> CpuMatrix
where
    B: Backend<Matrix = CpuMatrix, Indices = Vec<u32>>,
{
    let &Attention { heads, scale, mask, position_bias, relative_keys } = attention;
    let visible: &[VisibleKeys] = bytemuck::cast_slice(&mask.queries);
    let mut output = CpuMatrix::unwritten(queries.height(), queries.columns);
    output.rows_mut().zip(queries.rows()).zip(visible).for_each(|((output, query), keys)| {
        let scattered = &mask.scattered[keys.first_scattered as usize..][..keys.scattered as usize];
        let rows = (keys.first_row..keys.first_row + keys.rows).chain(scattered.iter().copied());
        let kv_rows: Vec<_> = rows.map(|row| kv_cache.row(row as usize)).collect();
        let position = keys.position;
        AttendRow {
            query,
            kv_rows: &kv_rows,
            position,
            heads,
            scale,
            position_bias,
            relative_keys,
            output,
        }
        .dispatch();
    });
    output
}

/// Attention for one query row. As a [`SimdOp`], it is compiled for each instruction set and chosen
/// at run time. The SIMD operations are explicit, because the compiler does not vectorise loops as
/// short as one head.
struct AttendRow<'a> {
    query: &'a [f32],
    /// The rows of the key-value cache that the query attends to.
    kv_rows: &'a [&'a [f32]],
    position: u32,
    heads: usize,
    scale: f32,
    position_bias: Option<&'a CpuMatrix>,
    relative_keys: Option<&'a CpuMatrix>,
    output: &'a mut [f32],
}

impl SimdOp for AttendRow<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { query, kv_rows, position, heads, scale, position_bias, relative_keys, output } =
            self;
        let (columns, width) = (query.len(), query.len() / heads);
        let mut weights = vec![0.0; heads * kv_rows.len()];
        for (key, row) in kv_rows.iter().enumerate() {
            let by_head = query.chunks_exact(width).zip(row.chunks_exact(width));
            for (head, (query, head_key)) in by_head.enumerate() {
                weights[head * kv_rows.len() + key] = dot(isa, query, head_key) * scale;
            }
        }
        let by_head = weights.chunks_exact_mut(kv_rows.len()).zip(output.chunks_exact_mut(width));
        for (head, (weights, output)) in by_head.enumerate() {
            if let Some(bias) = position_bias {
                let (bias, middle) = (bias.row(head), bias.columns / 2);
                for (key, weight) in weights.iter_mut().enumerate() {
                    let distance = (middle + key).saturating_sub(position as usize).min(2 * middle);
                    *weight += bias[distance];
                    if let Some(keys) = relative_keys {
                        let own = head * width..(head + 1) * width;
                        *weight += scale * dot(isa, &query[own.clone()], &keys.row(distance)[own]);
                    }
                }
            }
            Softmax::new_mut(weights).eval(isa);
            let end = columns + (head + 1) * width;
            let output = weighted_sum::<I, 4>(isa, output, end, weights, kv_rows);
            let output = weighted_sum::<I, 1>(isa, output, end, weights, kv_rows);
            for (column, sum) in (end - output.len()..).zip(output) {
                *sum = weights.iter().zip(kv_rows).map(|(weight, row)| weight * row[column]).sum();
            }
        }
    }
}

#[inline(always)]
fn dot<I: Isa>(isa: I, a: &[f32], b: &[f32]) -> f32 {
    let ops = isa.f32();
    let (a, b) = (a.chunks_exact(ops.len()), b.chunks_exact(ops.len()));
    let rest: f32 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum();
    let mut sums = ops.zero();
    for (a, b) in a.zip(b) {
        sums = ops.mul_add(ops.load(a), ops.load(b), sums);
    }
    ops.sum(sums) + rest
}

/// Fills `output` with the weighted sum of `rows`, over the columns that end at `end`, `N` SIMD
/// vectors at a time. Returns the tail of `output` that is shorter than `N` vectors, unwritten.
#[inline(always)]
fn weighted_sum<'a, I: Isa, const N: usize>(
    isa: I,
    output: &'a mut [f32],
    end: usize,
    weights: &[f32],
    rows: &[&[f32]],
) -> &'a mut [f32] {
    let (ops, mut first) = (isa.f32(), end - output.len());
    let mut strips = output.chunks_exact_mut(N * ops.len());
    for strip in &mut strips {
        let mut sums = [ops.zero(); N];
        for (&weight, row) in weights.iter().zip(rows) {
            let values = row[first..][..N * ops.len()].chunks_exact(ops.len());
            for (sum, values) in sums.iter_mut().zip(values) {
                *sum = ops.mul_add(ops.splat(weight), ops.load(values), *sum);
            }
        }
        for (sum, part) in sums.into_iter().zip(strip.chunks_exact_mut(ops.len())) {
            ops.store(sum, part);
        }
        first += strip.len();
    }
    strips.into_remainder()
}
