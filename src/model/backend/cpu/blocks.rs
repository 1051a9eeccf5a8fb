//! Splits the rows of a matrix multiplication among threads, in blocks that fit the processor's
//! cache. The int8 and AVX-512 kernels both use it.

use rayon::prelude::*;

/// A tile is the part of the output that a kernel keeps in registers. Every kernel's tile height
/// divides this number.
pub const TILE_ROWS: usize = 12;

/// Calls `multiply` in parallel on matching blocks of input and output rows. A block is a whole
/// number of tiles, and about `max_rows` rows at most. Each matrix comes with its width.
pub fn for_each_block(
    (input, inputs): (&[f32], usize),
    (output, outputs): (&mut [f32], usize),
    max_rows: usize,
    multiply: impl Fn(&[f32], &mut [f32]) + Sync,
) {
    let tiles = (input.len() / inputs).div_ceil(TILE_ROWS);
    let blocks = tiles.div_ceil((max_rows / TILE_ROWS).max(1));
    let blocks = blocks.max(1).next_multiple_of(rayon::current_num_threads());
    let rows = tiles.div_ceil(blocks).max(1) * TILE_ROWS;
    let blocks = input.par_chunks(rows * inputs).zip(output.par_chunks_mut(rows * outputs));
    blocks.for_each(|(input, output)| multiply(input, output));
}
