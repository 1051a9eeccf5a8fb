//! [`Cpu`], the CPU's implementation of [`Backend`]. The row-wise operations (gather, norm,
//! activation, log-softmax and pooling) are here, vectorised and run on rayon's threads. Linear layers and
//! attention have their own files.

use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Exp, Gelu, MaxNum, Silu, Sum, SumSquareSub};

use super::attention;
use super::linear::{Arithmetic, CpuLinear};
use super::matrix::CpuMatrix;
use crate::error::Result;
use crate::model::backend::operations::{
    Activation, ActivationFunction, Attention, Backend, Norm, PooledRows,
};
use crate::util::vector::{direction, dot};

#[derive(Clone, Copy)]
pub struct Cpu {
    pub arithmetic: Arithmetic,
}

impl Cpu {
    /// The thread count and the multiplication kernel, for a progress message.
    pub fn describe(&self) -> String {
        let threads = rayon::current_num_threads();
        let plural = if threads == 1 { "" } else { "s" };
        format!("{threads} thread{plural}, {} kernel", self.arithmetic.kernel_name())
    }

    /// If this backend multiplies in int8, one that rounds the inputs to 8 bits too. That is up to
    /// twice as fast, for a model that tolerates it.
    pub fn with_byte_inputs(self) -> Self {
        match self.arithmetic {
            Arithmetic::Int8 => Self { arithmetic: Arithmetic::Int8Bytes },
            _ => self,
        }
    }
}

impl Backend for Cpu {
    type Matrix = CpuMatrix;
    type Indices = Vec<u32>;
    type Linear = CpuLinear;

    const LOGIT_ROWS: usize = 144;

    fn upload(&self, values: &[f32], columns: usize) -> Result<CpuMatrix> {
        Ok(CpuMatrix::from_values(values, columns))
    }

    fn download_all(&self, matrices: &[&CpuMatrix]) -> Result<Vec<Vec<f32>>> {
        Ok(matrices.iter().map(|matrix| matrix.values().to_vec()).collect())
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<Vec<u32>> {
        Ok(indices.to_vec())
    }

    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<CpuLinear> {
        Ok(CpuLinear::new(weights, inputs, bias, self.arithmetic))
    }

    fn append(&self, matrix: &mut CpuMatrix, more: &CpuMatrix) -> Result<()> {
        matrix.append(more);
        Ok(())
    }

    fn gather(&self, table: &CpuMatrix, rows: &Vec<u32>, scale: f32) -> Result<CpuMatrix> {
        let mut output = CpuMatrix::unwritten(rows.len(), table.columns);
        output.rows_mut().zip(rows).for_each(|(output, &row)| {
            output
                .iter_mut()
                .zip(table.row(row as usize))
                .for_each(|(to, from)| *to = from * scale);
        });
        Ok(output)
    }

    fn linear(&self, input: &CpuMatrix, layer: &CpuLinear) -> Result<CpuMatrix> {
        layer.apply(input)
    }

    fn add(&self, residual: &mut CpuMatrix, change: Option<&CpuMatrix>) -> Result<CpuMatrix> {
        if let Some(change) = change {
            residual.rows_mut().zip(change.rows()).for_each(|(sum, change)| add(sum, change));
        }
        self.upload(residual.values(), residual.columns)
    }

    fn add_norm(
        &self,
        residual: &mut CpuMatrix,
        change: Option<&CpuMatrix>,
        norm: &Norm<Self>,
    ) -> Result<CpuMatrix> {
        let mut output = CpuMatrix::unwritten(residual.height(), residual.columns);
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

    fn activate(&self, mut input: CpuMatrix, activation: Activation) -> Result<CpuMatrix> {
        let apply = |values: &mut [f32]| match activation.function {
            ActivationFunction::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            ActivationFunction::Gelu => Gelu {}.map_mut(values),
            ActivationFunction::GeluTanh => ApproxGelu {}.map_mut(values),
            ActivationFunction::Silu => Silu {}.map_mut(values),
        };
        if !activation.gated {
            input.rows_mut().for_each(apply);
            return Ok(input);
        }
        let mut output = CpuMatrix::unwritten(input.height(), input.columns / 2);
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
        queries: &CpuMatrix,
        kv_cache: &CpuMatrix,
        attention: &Attention<Self>,
    ) -> Result<CpuMatrix> {
        Ok(attention::attend(queries, kv_cache, attention))
    }

    fn log_softmax(
        &self,
        logits: &CpuMatrix,
        top_k: usize,
        picks: &[[u32; 2]],
    ) -> Result<CpuMatrix> {
        let log_sums: Vec<f32> = logits.rows().map(log_sum_exp).collect();
        let top = logits.rows().zip(&log_sums).flat_map_iter(|(row, &log_sum)| {
            let best = largest(row, top_k).into_iter();
            best.flat_map(move |(token, logit)| [token as f32, logit - log_sum])
        });
        let picked = picks
            .iter()
            .map(|&[row, token]| logits.row(row as usize)[token as usize] - log_sums[row as usize]);
        let mut values: Vec<_> = top.collect();
        values.extend(picked);
        self.upload(&values, 1)
    }

    fn pool(&self, states: &CpuMatrix, rows: &[PooledRows]) -> Result<CpuMatrix> {
        let width = states.columns;
        let mut output = CpuMatrix::unwritten(rows.len(), width);
        output.rows_mut().zip(rows).for_each(|(output, pooled)| {
            let gap = pooled.gap_first..pooled.gap_end;
            let rows = (pooled.first..pooled.end).filter(|row| !gap.contains(row));
            let rows = rows.map(|row| states.row(row as usize));
            let unit = if pooled.takes_maximum == 0 {
                direction(rows, width)
            } else {
                let largest = |at| rows.clone().map(|row| row[at]).fold(f32::MIN, f32::max);
                let largest: Vec<_> = (0..width).map(largest).collect();
                direction([largest.as_slice()].into_iter(), width)
            };
            output.copy_from_slice(&unit);
        });
        Ok(output)
    }

    fn row_dots(&self, left: &CpuMatrix, right: &CpuMatrix, rows: &[u32]) -> Result<CpuMatrix> {
        let dots = left.rows().zip(rows).map(|(left, &row)| dot(left, right.row(row as usize)));
        self.upload(&dots.collect::<Vec<_>>(), 1)
    }
}

fn add(sum: &mut [f32], change: &[f32]) {
    sum.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
}

/// rten's `SumExpSub` computes this in one call, but its closure is not always inlined into the
/// vector code, and it then takes a sixth of all decoding time.
fn log_sum_exp(row: &[f32]) -> f32 {
    let (max, mut buffer) = (MaxNum::new(row).dispatch(), [0.0; 1024]);
    let sums = row.chunks(buffer.len()).map(|part| {
        let buffer = &mut buffer[..part.len()];
        buffer.iter_mut().zip(part).for_each(|(shifted, value)| *shifted = value - max);
        Exp {}.map_mut(buffer);
        Sum::new(buffer).dispatch()
    });
    max + sums.sum::<f32>().ln()
}

/// Returns the `k` largest values with their indices, largest first.
fn largest(values: &[f32], k: usize) -> Vec<(u32, f32)> {
    let mut best: Vec<(u32, f32)> = Vec::with_capacity(k + 1);
    for (index, &value) in (0..).zip(values).take_while(|_| k > 0) {
        if best.len() < k || value > best[k - 1].1 {
            best.insert(best.partition_point(|kept| kept.1 >= value), (index, value));
            best.truncate(k);
        }
    }
    best
}
