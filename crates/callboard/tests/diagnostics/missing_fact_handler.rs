use callboard::prelude::*;

struct Kettle;
struct Boil;
struct Ready;

#[behavior(effects = Timer<Ready>)]
impl Kettle {
    fn boil(&mut self, _: Boil) -> Acted<Self> {
        send(Timer::after(std::time::Duration::from_secs(90), Ready))
    }
}

fn main() {}
