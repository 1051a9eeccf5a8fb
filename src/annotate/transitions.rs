//! The arc-hybrid transition system (Kuhlmann et al., 2011) and its dynamic oracle (Goldberg and
//! Nivre, 2013). The root waits at the end of the buffer, so a sentence gets exactly one.

pub const SHIFT: u8 = 0;
/// The top of the stack becomes a dependent of the first word of the buffer.
pub const LEFT: u8 = 1;
/// The top of the stack becomes a dependent of the word below it.
pub const RIGHT: u8 = 2;

/// Stands for a word that is not there.
pub const NONE: usize = usize::MAX;

/// The dependents found so far on one side of a word.
#[derive(Clone, Copy)]
pub struct Side {
    /// The outermost first.
    pub outer: [usize; 2],
    pub count: u32,
    /// A bit for each label, modulo 32.
    pub labels: u32,
}

impl Side {
    pub const EMPTY: Self = Self { outer: [NONE; 2], count: 0, labels: 0 };
}

pub struct State {
    stack: Vec<usize>,
    /// The first word of the buffer; the root when it equals the sentence's length.
    pub next: usize,
    /// By word; the sentence's length stands for the root.
    pub heads: Vec<usize>,
    pub labels: Vec<u8>,
    pub left: Vec<Side>,
    pub right: Vec<Side>,
}

impl State {
    pub fn new(words: usize) -> Self {
        Self {
            stack: Vec::new(),
            next: 0,
            heads: vec![NONE; words],
            labels: vec![0; words],
            left: vec![Side::EMPTY; words + 1],
            right: vec![Side::EMPTY; words + 1],
        }
    }

    /// The word `depth` below the top of the stack.
    pub fn stacked(&self, depth: usize) -> usize {
        self.stack.iter().nth_back(depth).copied().unwrap_or(NONE)
    }

    /// The moves that are allowed; none once the parse is whole.
    pub fn moves(&self) -> impl Iterator<Item = u8> + Clone + use<> {
        let (more, depth) = (self.next < self.heads.len(), self.stack.len());
        let allowed = [(SHIFT, more), (LEFT, depth == 1 || more && depth > 1), (RIGHT, depth > 1)];
        allowed.into_iter().filter_map(|(step, allowed)| allowed.then_some(step))
    }

    /// The head and the dependent that `step` would join.
    pub fn arc(&self, step: u8) -> Option<(usize, usize)> {
        match step {
            LEFT => Some((self.next, self.stacked(0))),
            RIGHT => Some((self.stacked(1), self.stacked(0))),
            _ => None,
        }
    }

    pub fn shift(&mut self) {
        self.stack.push(self.next);
        self.next += 1;
    }

    pub fn attach(&mut self, (head, dependent): (usize, usize), label: u8) {
        self.stack.pop();
        self.heads[dependent] = head;
        self.labels[dependent] = label;
        let side = if dependent < head { &mut self.left[head] } else { &mut self.right[head] };
        side.outer = [dependent, side.outer[0]];
        side.count += 1;
        side.labels |= 1 << (label % 32);
    }

    /// How many arcs of the `gold` tree `step` would put out of reach.
    pub fn cost(&self, step: u8, gold: &[usize]) -> usize {
        if step == SHIFT {
            let below_top = &self.stack[..self.stack.len().saturating_sub(1)];
            let orphans = self.stack.iter().filter(|&&word| gold[word] == self.next).count();
            return orphans + usize::from(below_top.contains(&gold[self.next]));
        }
        let top = self.stacked(0);
        let orphans = gold[self.next..].iter().filter(|&&head| head == top).count();
        let loses_head = match step {
            LEFT => gold[top] > self.next || gold[top] == self.stacked(1),
            _ => gold[top] >= self.next,
        };
        orphans + usize::from(loses_head)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_moves_rebuild_a_projective_tree() {
        // "The old cat sat on the mat ." with the root at 8.
        let gold = [2, 2, 3, 8, 6, 6, 3, 3];
        let mut state = State::new(gold.len());
        while let Some(step) = state.moves().find(|&step| state.cost(step, &gold) == 0) {
            match state.arc(step) {
                Some(arc) => state.attach(arc, 0),
                None => state.shift(),
            }
        }
        assert_eq!(state.heads, gold);
    }
}
