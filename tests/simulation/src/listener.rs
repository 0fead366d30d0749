use callboard::prelude::*;

struct Listener<M>(Box<dyn FnMut(M) + Send>);

#[behavior]
impl<M: Send + 'static> Listener<M> {
    fn hear(&mut self, message: M) {
        self.0(message);
    }
}

/// An address whose mail goes to `hear`.
pub fn listener<M: Send + 'static>(
    system: &System,
    hear: impl FnMut(M) + Send + 'static,
) -> Addr<M> {
    system.spawn(Listener(Box::new(hear))).addr()
}
