//! Attention on the CPU, one query row at a time.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::{Cpu, Matrix};
use crate::model::backend::{Attention, Sight};
use crate::vector::dot;

pub fn attend(queries: &Matrix, memory: &Matrix, attention: &Attention<Cpu>) -> Matrix {
    let sights: &[Sight] = bytemuck::cast_slice(&attention.sights.queries);
    let mut output = Matrix::zeros(queries.height(), queries.columns);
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
        let mut weights = vec![0.0; seen.len()];
        for (head, output) in output.chunks_exact_mut(width).enumerate() {
            let start = head * width;
            for (weight, row) in weights.iter_mut().zip(seen) {
                *weight = dot(&query[start..][..width], &row[start..][..width]) * attention.scale;
            }
            if let Some(bias) = attention.position_bias {
                let (bias, middle) = (bias.row(head), bias.columns / 2);
                for (key, weight) in weights.iter_mut().enumerate() {
                    *weight +=
                        bias[(middle + key).saturating_sub(position as usize).min(2 * middle)];
                }
            }
            Softmax::new_mut(&mut weights).eval(isa);
            let (wide, rest) = output.as_chunks_mut::<32>();
            let (start, rest_start) = (query.len() + start, query.len() + start + 32 * wide.len());
            for (start, output) in (start..).step_by(32).zip(wide) {
                *output = mix(&weights, seen, start);
            }
            for (start, output) in (rest_start..).zip(rest) {
                [*output] = mix(&weights, seen, start);
            }
        }
    }
}

/// The weighted sum of `N` columns of `rows`. A fixed number of sums can stay in registers.
#[inline(always)]
fn mix<const N: usize>(weights: &[f32], rows: &[&[f32]], start: usize) -> [f32; N] {
    let mut sums = [0.0; N];
    for (weight, row) in weights.iter().zip(rows) {
        let values = &row[start..start + N];
        for at in 0..N {
            sums[at] += weight * values[at];
        }
    }
    sums
}
