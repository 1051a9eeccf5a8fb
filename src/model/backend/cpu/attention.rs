//! Attention on the CPU, one query row at a time.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::{Cpu, Matrix};
use crate::model::backend::{Attention, Sight};
use crate::vector::{dot, four_dots};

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

/// As a [`SimdOp`], the loops are compiled for each instruction set and chosen at run time.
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
        let width = query.len() / attention.heads;
        // Each row of the memory is read from end to end, for all heads. Head by head, the reads
        // would be a row apart, and would fall on the same few lines of the cache.
        let mut weights = vec![0.0; attention.heads * seen.len()];
        let (groups, rest) = seen.as_chunks::<4>();
        for (first, rows) in (0..).step_by(4).zip(groups) {
            for (head, weights) in weights.chunks_exact_mut(seen.len()).enumerate() {
                let own = head * width..(head + 1) * width;
                let [a, b, c, d] = rows;
                let products = four_dots(
                    &query[own.clone()],
                    [&a[own.clone()], &b[own.clone()], &c[own.clone()], &d[own]],
                );
                for (weight, product) in weights[first..first + 4].iter_mut().zip(products) {
                    *weight = product * attention.scale;
                }
            }
        }
        for (key, row) in (4 * groups.len()..).zip(rest) {
            let heads = query.chunks_exact(width).zip(row.chunks_exact(width));
            for (weights, (query, own)) in weights.chunks_exact_mut(seen.len()).zip(heads) {
                weights[key] = dot(query, own) * attention.scale;
            }
        }
        for (head, weights) in weights.chunks_exact_mut(seen.len()).enumerate() {
            if let Some(bias) = attention.position_bias {
                let (bias, middle) = (bias.row(head), bias.columns / 2);
                for (key, weight) in weights.iter_mut().enumerate() {
                    *weight +=
                        bias[(middle + key).saturating_sub(position as usize).min(2 * middle)];
                }
            }
            Softmax::new_mut(weights).eval(isa);
        }
        output.fill(0.0);
        for (first, rows) in (0..).step_by(4).zip(groups) {
            mix(output, width, &weights, first, rows);
        }
        for (first, row) in (4 * groups.len()..).zip(rest) {
            mix(output, width, &weights, first, &[row]);
        }
    }
}

/// Adds the weighted values of the keys from `first` on. `weights` has a row for each head.
#[inline(always)]
fn mix<const N: usize>(
    output: &mut [f32],
    width: usize,
    weights: &[f32],
    first: usize,
    rows: &[&[f32]; N],
) {
    let (columns, keys) = (output.len(), weights.len() / (output.len() / width));
    for (head, output) in output.chunks_exact_mut(width).enumerate() {
        let weights: [f32; N] = std::array::from_fn(|at| weights[head * keys + first + at]);
        let values = rows.map(|row| &row[columns + head * width..][..output.len()]);
        for (column, sum) in output.iter_mut().enumerate() {
            *sum = (0..N).fold(*sum, |sum, at| sum + weights[at] * values[at][column]);
        }
    }
}
