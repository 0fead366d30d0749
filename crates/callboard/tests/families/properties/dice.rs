/// A tape of choices. Once it has run out the weather is calm: nothing goes wrong any more.
pub struct Dice(std::vec::IntoIter<u8>);

impl Dice {
    pub fn new(tape: Vec<u8>) -> Self {
        Dice(tape.into_iter())
    }

    pub fn is_calm(&self) -> bool {
        self.0.len() == 0
    }

    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % bound
    }

    /// True `times` in 256, and never in calm weather.
    pub fn chance(&mut self, times: usize) -> bool {
        self.below(256) + times >= 256
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}
