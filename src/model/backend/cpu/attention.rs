//! Attention on the CPU, one query row at a time.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::Cpu;
use super::matrix::Matrix;
use crate::model::backend::{Attention, Sight};

pub fn attend(queries: &Matrix, memory: &Matrix, attention: &Attention<Cpu>) -> Matrix {
    let sights: &[Sight] = bytemuck::cast_slice(&attention.sights.queries);
    let mut output = Matrix::unwritten(queries.height(), queries.columns);
    output.rows_mut().zip(queries.rows()).zip(sights).for_each(|((output, query), sight)| {
        let scattered = &attention.sights.scattered[sight.first_scattered as usize..]
            [..sight.scattered as usize];
        let rows = (sight.first_row..sight.first_row + sight.rows).chain(scattered.iter().copied());
        let seen: Vec<_> = rows.map(|row| memory.row(row as usize)).collect();
        AttendRow { query, seen: &seen, position: sight.position, attention, output }.dispatch();
    });
    output
}

/// As a [`SimdOp`], it is compiled for each instruction set and chosen at run time. The vectors are
/// spelled out, since the compiler leaves loops as short as a head's scalar.
struct AttendRow<'a> {
    query: &'a [f32],
    seen: &'a [&'a [f32]],
    position: u32,
    attention: &'a Attention<'a, Cpu>,
    output: &'a mut [f32],
}

impl SimdOp for AttendRow<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { query, seen, position, attention, output } = self;
        let (columns, width) = (query.len(), query.len() / attention.heads);
        let mut weights = vec![0.0; attention.heads * seen.len()];
        for (key, row) in seen.iter().enumerate() {
            let heads = query.chunks_exact(width).zip(row.chunks_exact(width));
            for (head, (query, own)) in heads.enumerate() {
                weights[head * seen.len() + key] = dot(isa, query, own) * attention.scale;
            }
        }
        let heads = weights.chunks_exact_mut(seen.len()).zip(output.chunks_exact_mut(width));
        for (head, (weights, output)) in heads.enumerate() {
            if let Some(bias) = attention.position_bias {
                let (bias, middle) = (bias.row(head), bias.columns / 2);
                for (key, weight) in weights.iter_mut().enumerate() {
                    *weight +=
                        bias[(middle + key).saturating_sub(position as usize).min(2 * middle)];
                }
            }
            Softmax::new_mut(weights).eval(isa);
            let end = columns + (head + 1) * width;
            let output = mix::<I, 4>(isa, output, end, weights, seen);
            let output = mix::<I, 1>(isa, output, end, weights, seen);
            for (column, sum) in (end - output.len()..).zip(output) {
                *sum = weights.iter().zip(seen).map(|(weight, row)| weight * row[column]).sum();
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

/// Writes the weighted sum of the columns of `rows` that end at `end`, `N` vectors at a time.
/// Returns the end of `output` that is too short for that.
#[inline(always)]
fn mix<'a, I: Isa, const N: usize>(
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
