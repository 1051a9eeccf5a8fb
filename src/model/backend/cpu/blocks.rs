//! Deals the rows of a product among the threads, in blocks that stay in the processor's cache.

use rayon::prelude::*;

/// The rows of every kernel's tile divide this.
pub const TILE_ROWS: usize = 12;

/// Calls `multiply` with whole tiles of the input and the output, of about `most_rows` at most.
pub fn for_each_block(
    (input, inputs): (&[f32], usize),
    (output, outputs): (&mut [f32], usize),
    most_rows: usize,
    multiply: impl Fn(&[f32], &mut [f32]) + Sync,
) {
    let tiles = (input.len() / inputs).div_ceil(TILE_ROWS);
    let blocks = tiles.div_ceil((most_rows / TILE_ROWS).max(1));
    let blocks = blocks.max(1).next_multiple_of(rayon::current_num_threads());
    let rows = tiles.div_ceil(blocks).max(1) * TILE_ROWS;
    let blocks = input.par_chunks(rows * inputs).zip(output.par_chunks_mut(rows * outputs));
    blocks.for_each(|(input, output)| multiply(input, output));
}
