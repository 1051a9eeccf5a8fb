//! Matrices on the GPU, of either type of number.

use std::sync::Arc;

use half::bf16;

use super::driver::{Argument, Buffer, Gpu};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    F32,
    Bf16,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::Bf16 => 2,
        }
    }
}

/// The buffer may have room for more rows.
pub struct Matrix {
    pub buffer: Buffer,
    pub rows: usize,
    pub columns: usize,
    pub number: Number,
}

impl Matrix {
    pub fn uninitialized(
        gpu: &Arc<Gpu>,
        [rows, columns]: [usize; 2],
        number: Number,
    ) -> Result<Self> {
        let buffer = Buffer::uninitialized(gpu, rows * columns * number.bytes())?;
        Ok(Self { buffer, rows, columns, number })
    }

    pub fn upload(gpu: &Arc<Gpu>, values: &[f32], columns: usize, number: Number) -> Result<Self> {
        let buffer = match number {
            Number::F32 => Buffer::upload(gpu, values)?,
            Number::Bf16 => Buffer::upload(
                gpu,
                &values.iter().copied().map(bf16::from_f32).collect::<Vec<_>>(),
            )?,
        };
        Ok(Self { buffer, rows: values.len() / columns, columns, number })
    }

    pub fn download(&self) -> Result<Vec<f32>> {
        let count = self.rows * self.columns;
        match self.number {
            Number::F32 => self.buffer.download(count),
            Number::Bf16 => {
                Ok(self.buffer.download(count)?.into_iter().map(bf16::to_f32).collect())
            }
        }
    }

    /// `more` must be of this matrix's type.
    pub fn append(&mut self, gpu: &Arc<Gpu>, more: &Self) -> Result<()> {
        assert!(self.number == more.number, "rows of two types cannot be joined");
        let (held, needed) = (self.bytes(), self.bytes() + more.bytes());
        if needed > self.buffer.bytes {
            let mut larger = Buffer::uninitialized(gpu, needed + needed / 4)?;
            larger.copy_from(0, &self.buffer, held)?;
            self.buffer = larger;
        }
        self.rows += more.rows;
        self.buffer.copy_from(held, &more.buffer, more.bytes())
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub fn bytes(&self) -> usize {
        self.rows * self.columns * self.number.bytes()
    }

    pub fn argument(&self) -> Argument {
        self.buffer.argument()
    }
}
