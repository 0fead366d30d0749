use callboard::prelude::*;

#[derive(Clone)]
struct Pool;
struct Store;
struct Save;

#[task]
impl Save {
    async fn run(self, _: Pool) {}
}

#[behavior(effects = Exec<Save>)]
impl Store {
    fn save(&mut self, save: Save) -> Acted<Self> {
        send(save.exec())
    }
}

fn main() {}
