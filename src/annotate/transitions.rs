//! The moves of the dependency parser: the arc-hybrid transition system (Kuhlmann et al., 2011),
//! and its dynamic oracle for training (Goldberg and Nivre, 2013). An artificial root waits at the
//! end of the buffer, and exactly one word is attached to it.

/// The first word of the buffer goes onto the stack.
pub const SHIFT: u8 = 0;
/// The top of the stack becomes a dependent of the first word of the buffer.
pub const LEFT: u8 = 1;
/// The top of the stack becomes a dependent of the word below it.
pub const RIGHT: u8 = 2;

/// The index of a word that is not there.
pub const NONE: usize = usize::MAX;

/// A dependency between two words, by their indices.
#[derive(Clone, Copy)]
pub struct DependencyArc {
    pub head: usize,
    pub dependent: usize,
}

/// The dependents found so far on one side of a word.
#[derive(Clone, Copy)]
pub struct AttachedDependents {
    /// The indices of the two outermost dependents, the outermost first.
    pub outer: [usize; 2],
    pub count: u32,
    /// The set of their labels, as a bit for each label modulo 32.
    pub labels: u32,
}

impl AttachedDependents {
    pub const EMPTY: Self = Self { outer: [NONE; 2], count: 0, labels: 0 };
}

/// A parse in progress: a stack, a buffer of the words not yet read, and the arcs so far.
pub struct ParserState {
    stack: Vec<usize>,
    /// The first word of the buffer; the root when it equals the sentence's length.
    pub next: usize,
    /// The head of each word. The sentence's length stands for the root.
    pub heads: Vec<usize>,
    pub labels: Vec<u8>,
    pub left: Vec<AttachedDependents>,
    pub right: Vec<AttachedDependents>,
}

impl ParserState {
    pub fn new(words: usize) -> Self {
        Self {
            stack: Vec::new(),
            next: 0,
            heads: vec![NONE; words],
            labels: vec![0; words],
            left: vec![AttachedDependents::EMPTY; words + 1],
            right: vec![AttachedDependents::EMPTY; words + 1],
        }
    }

    /// The word `depth` below the top of the stack.
    pub fn stacked(&self, depth: usize) -> usize {
        self.stack.iter().nth_back(depth).copied().unwrap_or(NONE)
    }

    /// The moves that are allowed; none once the parse is complete.
    pub fn moves(&self) -> impl Iterator<Item = u8> + Clone + use<> {
        let (has_buffer, depth) = (self.next < self.heads.len(), self.stack.len());
        let allowed = [
            (SHIFT, has_buffer),
            (LEFT, depth == 1 || has_buffer && depth > 1),
            (RIGHT, depth > 1),
        ];
        allowed.into_iter().filter_map(|(step, allowed)| allowed.then_some(step))
    }

    /// The arc that the move `step` would add; `None` for a shift.
    pub fn arc(&self, step: u8) -> Option<DependencyArc> {
        match step {
            LEFT => Some(DependencyArc { head: self.next, dependent: self.stacked(0) }),
            RIGHT => Some(DependencyArc { head: self.stacked(1), dependent: self.stacked(0) }),
            _ => None,
        }
    }

    pub fn shift(&mut self) {
        self.stack.push(self.next);
        self.next += 1;
    }

    /// Adds an arc, and pops its dependent off the stack.
    pub fn attach(&mut self, DependencyArc { head, dependent }: DependencyArc, label: u8) {
        self.stack.pop();
        self.heads[dependent] = head;
        self.labels[dependent] = label;
        let side = if dependent < head { &mut self.left[head] } else { &mut self.right[head] };
        side.outer = [dependent, side.outer[0]];
        side.count += 1;
        side.labels |= 1 << (label % 32);
    }

    /// The dynamic oracle: how many arcs of the `gold` tree the move `step` would put out of reach.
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
        let mut state = ParserState::new(gold.len());
        while let Some(step) = state.moves().find(|&step| state.cost(step, &gold) == 0) {
            match state.arc(step) {
                Some(arc) => state.attach(arc, 0),
                None => state.shift(),
            }
        }
        assert_eq!(state.heads, gold);
    }
}
