//! What a sign of a fault costs a candidate. The signs come from counts and from a parse, and are
//! often wrong. So only a strong one drops the candidate, and a weaker one moves it down the list.
//!
//! Datasets of substitutes score lemmas, and so cannot teach a ranker these costs. They were chosen
//! on the `dev` part of the running texts, and on items of CoInCo that are not reported on.

use std::ops::AddAssign;

use crate::patterns::Expression;
use crate::text::Pos;

/// For breaking an expression whose words keep their meaning.
const EXPRESSION: f32 = 0.5;
/// For each halving of a frame's share, below the share that is asked.
const FRAME_HALVING: f32 = 1.6;
/// A candidate with less than this fraction of the share that is asked is dropped.
const LEAST_FRAME: f32 = 0.1;
/// For each unit of a contrast's log-odds above `SAFE_CONTRAST`.
const CONTRAST_UNIT: f32 = 0.8;
const SAFE_CONTRAST: f32 = -0.5;

/// The log-odds that are taken off a candidate's score.
#[derive(Clone, Copy)]
pub struct Penalty(f32);

impl Penalty {
    pub const NONE: Self = Self(0.0);
    pub const DROP: Self = Self(f32::INFINITY);

    /// `None` if the candidate is dropped.
    pub fn log_odds(self) -> Option<f32> {
        self.0.is_finite().then_some(self.0)
    }

    /// For a candidate that does not keep `expression` whole.
    pub fn of_breaking(expression: &Expression) -> Self {
        if expression.is_opaque() { Self::DROP } else { Self(EXPRESSION) }
    }

    /// `met` is the candidate's share of a frame, over the least that is asked.
    pub fn of_frame(met: f32) -> Self {
        if met < LEAST_FRAME { Self::DROP } else { Self((-FRAME_HALVING * met.log2()).max(0.0)) }
    }

    /// `odds` are the log-odds that the candidate is a contrast rather than a synonym.
    pub fn of_contrast(odds: Option<f32>, pos: Pos) -> Self {
        // A noun's contrast is mostly a sibling, which at times will do. That of another word is
        // mostly an opposite.
        let most = if pos == Pos::Noun { 5.0 } else { 4.0 };
        match odds {
            Some(odds) if odds > most => Self::DROP,
            Some(odds) => Self((CONTRAST_UNIT * (odds - SAFE_CONTRAST)).max(0.0)),
            None => Self::NONE,
        }
    }
}

impl AddAssign for Penalty {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}
