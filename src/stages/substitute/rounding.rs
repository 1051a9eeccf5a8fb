//! Rounds the values that go into the table `features`, which is most of a run's output. Their low
//! bits are noise to a ranker, and do not compress.

/// A value is rounded to a step of 2⁻⁵ to 2⁻⁶ of the greatest among its target's candidates.
const STEP_BITS: i32 = 5;

/// The step for one feature of one target, whose candidates have these `values`.
pub fn step_for(values: impl Iterator<Item = f32>) -> f32 {
    let greatest = values.map(f32::abs).filter(|value| value.is_finite()).fold(0.0, f32::max);
    power_of_two_below(greatest) * 2f32.powi(-STEP_BITS)
}

/// A count or a rank stays exact, and a small value keeps its sign and its order of magnitude.
pub fn rounded(value: f32, step: f32) -> f32 {
    if value.fract() == 0.0 || !value.is_normal() || !step.is_normal() {
        value
    } else if value.abs() < 2.0 * step {
        power_of_two_below(value.abs() * std::f32::consts::SQRT_2).copysign(value)
    } else {
        (value / step).round() * step
    }
}

fn power_of_two_below(value: f32) -> f32 {
    const EXPONENT: u32 = 0xff << 23;
    f32::from_bits(value.to_bits() & EXPONENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_rounded_against_the_greatest_of_their_pool() {
        let values = [-7.3, 3.06, 0.003, 0.0, 5.0];
        let step = step_for(values.into_iter());
        assert_eq!(step, 0.125);
        assert_eq!(values.map(|value| rounded(value, step)), [-7.25, 3.0, 0.00390625, 0.0, 5.0]);
        assert_eq!(rounded(1234.0, step_for([1234.0].into_iter())), 1234.0);
    }
}
