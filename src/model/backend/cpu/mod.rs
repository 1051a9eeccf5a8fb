//! The CPU backend: prepacked matrix products, and vectorised rows on rayon's threads.
//!
//! A row's result depends on neither the other rows nor the number of threads.

mod attention;
mod blocks;
mod linear;
mod matrix;
mod quantized;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod wide;

use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Exp, Gelu, MaxNum, Sum, SumSquareSub};

use linear::{Linear, kernel_name};
use matrix::Matrix;
pub use quantized::has_fast_int8;

use super::{Activation, Attention, Backend, Function, Norm, Readout};
use crate::error::Result;

pub struct Cpu {
    /// Whether the weights of dense layers are rounded to 8 bits.
    pub int8: bool,
}

impl Cpu {
    pub fn describe(&self) -> String {
        let threads = rayon::current_num_threads();
        let plural = if threads == 1 { "" } else { "s" };
        format!("{threads} thread{plural}, {} kernel", kernel_name(self.int8))
    }
}

impl Backend for Cpu {
    type Matrix = Matrix;
    type Indices = Vec<u32>;
    type Linear = Linear;

    const LOGIT_ROWS: usize = 144;

    fn upload(&self, values: &[f32], columns: usize) -> Result<Matrix> {
        Ok(Matrix::of(values, columns))
    }

    fn download(&self, matrix: &Matrix) -> Result<Vec<f32>> {
        Ok(matrix.values().to_vec())
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<Vec<u32>> {
        Ok(indices.to_vec())
    }

    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Linear> {
        Ok(Linear::new(weights, inputs, bias, self.int8))
    }

    fn append(&self, matrix: &mut Matrix, more: &Matrix) -> Result<()> {
        matrix.append(more);
        Ok(())
    }

    fn gather(&self, table: &Matrix, rows: &Vec<u32>, scale: f32) -> Result<Matrix> {
        let mut output = Matrix::unwritten(rows.len(), table.columns);
        output.rows_mut().zip(rows).for_each(|(output, &row)| {
            output
                .iter_mut()
                .zip(table.row(row as usize))
                .for_each(|(to, from)| *to = from * scale);
        });
        Ok(output)
    }

    fn linear(&self, input: &Matrix, layer: &Linear) -> Result<Matrix> {
        layer.apply(input)
    }

    fn add_norm(
        &self,
        residual: &mut Matrix,
        change: Option<&Matrix>,
        norm: &Norm<Self>,
    ) -> Result<Matrix> {
        let mut output = Matrix::unwritten(residual.height(), residual.columns);
        output.rows_mut().zip(residual.rows_mut()).enumerate().for_each(|(row, (output, sum))| {
            if let Some(change) = change {
                add(sum, change.row(row));
            }
            let width = sum.len() as f32;
            let mean = if norm.bias.is_some() { Sum::new(sum).dispatch() / width } else { 0.0 };
            let scale =
                (SumSquareSub::new(sum, mean).dispatch() / width + norm.epsilon).sqrt().recip();
            for ((output, value), weight) in output.iter_mut().zip(&*sum).zip(norm.weight.values())
            {
                *output = (value - mean) * scale * weight;
            }
            if let Some(bias) = &norm.bias {
                add(output, bias.values());
            }
            if norm.replaces_residual {
                sum.copy_from_slice(output);
            }
        });
        Ok(output)
    }

    fn activate(&self, mut input: Matrix, activation: Activation) -> Result<Matrix> {
        let apply = |values: &mut [f32]| match activation.function {
            Function::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Function::Gelu => Gelu {}.map_mut(values),
            Function::GeluTanh => ApproxGelu {}.map_mut(values),
        };
        if !activation.gated {
            input.rows_mut().for_each(apply);
            return Ok(input);
        }
        let mut output = Matrix::unwritten(input.height(), input.columns / 2);
        output.rows_mut().zip(input.rows_mut()).for_each(|(output, input)| {
            let (gates, values) = input.split_at_mut(output.len());
            apply(gates);
            output
                .iter_mut()
                .zip(gates.iter().zip(&*values))
                .for_each(|(to, (gate, value))| *to = gate * value);
        });
        Ok(output)
    }

    fn attend(
        &self,
        queries: &Matrix,
        memory: &Matrix,
        attention: &Attention<Self>,
    ) -> Result<Matrix> {
        Ok(attention::attend(queries, memory, attention))
    }

    fn read_out(&self, logits: &Matrix, top_k: usize, picks: &[[u32; 2]]) -> Result<Readout> {
        let log_sums: Vec<f32> = logits.rows().map(log_sum_exp).collect();
        let top = logits.rows().zip(&log_sums).flat_map_iter(|(row, &log_sum)| {
            greatest(row, top_k).into_iter().map(move |(token, logit)| (token, logit - log_sum))
        });
        let picked = picks
            .iter()
            .map(|&[row, token]| logits.row(row as usize)[token as usize] - log_sums[row as usize]);
        Ok(Readout { top: top.collect(), picked: picked.collect() })
    }
}

fn add(sum: &mut [f32], change: &[f32]) {
    sum.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
}

/// rten's `SumExpSub` does this in one call, but its closure is not always inlined into the vector
/// code, and it then takes a sixth of all decoding time.
fn log_sum_exp(row: &[f32]) -> f32 {
    let (most, mut buffer) = (MaxNum::new(row).dispatch(), [0.0; 1024]);
    let sums = row.chunks(buffer.len()).map(|part| {
        let buffer = &mut buffer[..part.len()];
        buffer.iter_mut().zip(part).for_each(|(shifted, value)| *shifted = value - most);
        Exp {}.map_mut(buffer);
        Sum::new(buffer).dispatch()
    });
    most + sums.sum::<f32>().ln()
}

/// The `k` greatest values with their places, in order.
fn greatest(values: &[f32], k: usize) -> Vec<(u32, f32)> {
    let mut best: Vec<(u32, f32)> = Vec::with_capacity(k + 1);
    for (place, &value) in (0..).zip(values).take_while(|_| k > 0) {
        if best.len() < k || value > best[k - 1].1 {
            best.insert(best.partition_point(|kept| kept.1 >= value), (place, value));
            best.truncate(k);
        }
    }
    best
}
