//! Arithmetic on `f32` vectors, shared by models, features and rankers: dot products, normalised
//! means, and principal component analysis.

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
