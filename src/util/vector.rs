//! Arithmetic on `f32` vectors, shared by models, features and rankers: dot products, normalised
//! means, and principal component analysis.

use std::ops::Deref;

use rayon::prelude::*;

/// The dot product. Eight separate partial sums let the compiler use SIMD without reordering the
/// additions.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        add_products(&mut sums, a, b);
    }
    horizontal_sum(sums, a_rest, b_rest)
}

/// The [`dot`] of `a` with each of four vectors. The four sums are interleaved, which hides the
/// latency of each addition.
#[inline(always)]
pub fn four_dots(a: &[f32], others: [&[f32]; 4]) -> [f32; 4] {
    let (a, rest) = a.as_chunks::<8>();
    let [b, c, d, e] = others.map(<[f32]>::as_chunks::<8>);
    let [mut w, mut x, mut y, mut z] = [[0.0; 8]; 4];
    for ((((a, b), c), d), e) in a.iter().zip(b.0).zip(c.0).zip(d.0).zip(e.0) {
        add_products(&mut w, a, b);
        add_products(&mut x, a, c);
        add_products(&mut y, a, d);
        add_products(&mut z, a, e);
    }
    [
        horizontal_sum(w, rest, b.1),
        horizontal_sum(x, rest, c.1),
        horizontal_sum(y, rest, d.1),
        horizontal_sum(z, rest, e.1),
    ]
}

/// The [`dot`] of `a` with each of `others`.
pub fn dots_with(a: &[f32], others: &[impl Deref<Target = [f32]>]) -> Vec<f32> {
    let mut dots = Vec::with_capacity(others.len());
    for_each_dot(&[a], others, |_, _, dot| dots.push(dot));
    dots
}

/// Calls `visit` with the index of each of `rows`, the index of each of `columns`, and their
/// [`dot`]. A row meets the columns in order. Two rows and four columns are multiplied at a time,
/// which halves the loads and keeps the columns in the processor's nearest cache.
pub fn for_each_dot(
    rows: &[impl Deref<Target = [f32]>],
    columns: &[impl Deref<Target = [f32]>],
    mut visit: impl FnMut(usize, usize, f32),
) {
    vectorised(
        #[inline(always)]
        || {
            let ((pairs, last_row), (fours, last_columns)) =
                (rows.as_chunks::<2>(), columns.as_chunks::<4>());
            for (first, [w, x, y, z]) in (0..).step_by(4).zip(fours) {
                let four = [&**w, &**x, &**y, &**z];
                for (row, [upper, lower]) in (0..).step_by(2).zip(pairs) {
                    let dots = eight_dots([upper, lower], four);
                    for at in 0..8 {
                        visit(row + at / 4, first + at % 4, dots[at / 4][at % 4]);
                    }
                }
                for row in last_row {
                    for (column, dot) in (first..).zip(four_dots(row, four)) {
                        visit(rows.len() - 1, column, dot);
                    }
                }
            }
            for (column, values) in (4 * fours.len()..).zip(last_columns) {
                for (at, row) in rows.iter().enumerate() {
                    visit(at, column, dot(row, values));
                }
            }
        },
    )
}

#[inline(always)]
fn eight_dots([upper, lower]: [&[f32]; 2], [b, c, d, e]: [&[f32]; 4]) -> [[f32; 4]; 2] {
    let (upper, lower) = (upper.as_chunks::<8>(), lower.as_chunks::<8>());
    let (b, c, d, e) =
        (b.as_chunks::<8>(), c.as_chunks::<8>(), d.as_chunks::<8>(), e.as_chunks::<8>());
    let [mut s, mut t, mut u, mut v, mut w, mut x, mut y, mut z] = [[0.0; 8]; 8];
    let columns = b.0.iter().zip(c.0).zip(d.0).zip(e.0);
    for (((((b, c), d), e), upper), lower) in columns.zip(upper.0).zip(lower.0) {
        add_products(&mut s, upper, b);
        add_products(&mut t, upper, c);
        add_products(&mut u, upper, d);
        add_products(&mut v, upper, e);
        add_products(&mut w, lower, b);
        add_products(&mut x, lower, c);
        add_products(&mut y, lower, d);
        add_products(&mut z, lower, e);
    }
    // Seeing the horizontal sums, the compiler would vectorise across them, and shuffle in the loop.
    let [s, t, u, v, w, x, y, z] = std::hint::black_box([s, t, u, v, w, x, y, z]);
    let finish = horizontal_sum;
    [
        [
            finish(s, upper.1, b.1),
            finish(t, upper.1, c.1),
            finish(u, upper.1, d.1),
            finish(v, upper.1, e.1),
        ],
        [
            finish(w, lower.1, b.1),
            finish(x, lower.1, c.1),
            finish(y, lower.1, d.1),
            finish(z, lower.1, e.1),
        ],
    ]
}

#[inline(always)]
fn add_products(sums: &mut [f32; 8], a: &[f32; 8], b: &[f32; 8]) {
    for lane in 0..8 {
        sums[lane] += a[lane] * b[lane];
    }
}

/// Adds up the eight partial sums, and the products of the elements that did not fill a chunk.
#[inline(always)]
fn horizontal_sum(
    [a0, a1, a2, a3, b0, b1, b2, b3]: [f32; 8],
    a_rest: &[f32],
    b_rest: &[f32],
) -> f32 {
    let whole = ((a0 + b0) + (a2 + b2)) + ((a1 + b1) + (a3 + b3));
    whole + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// Runs `work` compiled for the widest SIMD instructions that the processor has. The closure must
/// be marked `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    struct Operation<F>(F);
    impl<T, F: FnOnce() -> T> rten_simd::SimdOp for Operation<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: rten_simd::Isa>(self, _: I) -> T {
            self.0()
        }
    }
    rten_simd::SimdOp::dispatch(Operation(work))
}

/// Adds `factor` times `values` to `sums`.
#[inline(always)]
pub fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// The element-wise sum of `rows`.
pub fn sum_of<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    rows.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    sums
}

/// The mean of `rows` scaled to unit length, or zeros if there are no rows.
pub fn direction<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let sum = sum_of(rows, width);
    let length = dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
    sum.into_iter().map(|value| value / length).collect()
}

/// The subspace spanned by the top principal components of a set of vectors.
/// `commands/similar_words.rs` uses it to shorten word vectors.
pub struct Subspace {
    mean: Vec<f32>,
    /// An orthonormal basis, randomly rotated so that all coordinates have about the same variance.
    basis: Vec<Vec<f32>>,
}

impl Subspace {
    /// Finds the subspace of `count` dimensions by subspace iteration on the covariance matrix.
    pub fn principal(vectors: &[&[f32]], count: usize) -> Self {
        const ITERATIONS: usize = 12;
        /// Vectors per block: few enough that a block's columns stay in the processor's cache.
        const BLOCK: usize = 256;
        let width = vectors.first().map_or(0, |vector| vector.len());
        let mut mean = sum_of(vectors.iter().copied(), width);
        mean.iter_mut().for_each(|sum| *sum /= vectors.len() as f32);
        let mut covariance = vec![vec![0.0; width]; width];
        for block in vectors.chunks(BLOCK) {
            let centred_column =
                |at: usize| block.iter().map(|vector| vector[at] - mean[at]).collect();
            let columns: Vec<Vec<_>> = (0..width).map(centred_column).collect();
            covariance.par_iter_mut().zip(&columns).for_each(|(row, column)| {
                row.iter_mut().zip(&columns).for_each(|(sum, other)| *sum += dot(column, other));
            });
        }
        let mut random = fastrand::Rng::with_seed(1);
        let mut random_vector =
            |length| (0..length).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        let mut basis: Vec<_> = (0..count).map(|_| random_vector(width)).collect();
        for _ in 0..ITERATIONS {
            let times_covariance =
                |axis: &Vec<f32>| covariance.iter().map(|row| dot(row, axis)).collect();
            basis = orthonormalise(basis.par_iter().map(times_covariance).collect());
        }
        let rotated = (0..count).map(|_| {
            let factors = random_vector(count);
            (0..width)
                .map(|at| basis.iter().zip(&factors).map(|(axis, factor)| axis[at] * factor).sum())
                .collect()
        });
        Self { basis: orthonormalise(rotated.collect()), mean }
    }

    /// The coordinates of `vector` in the subspace, scaled to unit length.
    pub fn direction_of(&self, vector: &[f32]) -> Vec<f32> {
        let centred: Vec<_> =
            vector.iter().zip(&self.mean).map(|(value, mean)| value - mean).collect();
        let coordinates: Vec<_> = self.basis.iter().map(|axis| dot(axis, &centred)).collect();
        direction([coordinates.as_slice()].into_iter(), coordinates.len())
    }
}

/// Gram-Schmidt orthonormalisation.
fn orthonormalise(vectors: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let mut basis: Vec<Vec<f32>> = Vec::new();
    for mut vector in vectors {
        for earlier in &basis {
            let projection = dot(earlier, &vector);
            vector
                .iter_mut()
                .zip(earlier)
                .for_each(|(value, earlier)| *value -= projection * earlier);
        }
        basis.push(direction([vector.as_slice()].into_iter(), vector.len()));
    }
    basis
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_in_blocks_have_the_bits_of_single_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut vectors = |count| -> Vec<Vec<f32>> {
            (0..count).map(|_| (0..21).map(|_| random.f32() - 0.5).collect()).collect()
        };
        let (rows, columns, mut found) = (vectors(5), vectors(10), vec![Vec::new(); 5]);
        for_each_dot(&rows, &columns, |row, column, dot| found[row].push((column, dot)));
        for (row, found) in rows.iter().zip(found) {
            assert_eq!(found, Vec::from_iter(columns.iter().map(|one| dot(row, one)).enumerate()));
        }
    }

    #[test]
    fn a_subspace_keeps_the_angles_of_the_plane_in_which_vectors_vary() {
        let point = |degrees: i32| {
            let (sine, cosine) = (degrees as f32).to_radians().sin_cos();
            [cosine, 5.0, sine, 0.01 * (degrees % 20) as f32 / 10.0]
        };
        let points: Vec<_> = (0..36).map(|step| point(10 * step)).collect();
        let subspace =
            Subspace::principal(&points.iter().map(|point| &point[..]).collect::<Vec<_>>(), 2);
        let [a, b] = [20, 80].map(|degrees| subspace.direction_of(&point(degrees)));
        assert!((dot(&a, &b) - 0.5).abs() < 1e-3);
    }
}
