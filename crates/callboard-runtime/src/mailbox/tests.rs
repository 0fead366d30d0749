//! The mailbox against a model that is one list and one line.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sender {
    ticket: Ticket,
    needs_place: bool,
}

impl InLine for Sender {
    fn needs_place(&self) -> bool {
        self.needs_place
    }
}

#[derive(Clone, Debug)]
enum Step {
    Send(Admission),
    Join { needs_place: bool },
    Withdraw(usize),
    Excuse(usize),
    GiveUpPlace,
    Handle(usize),
}

#[derive(Default)]
struct Model {
    capacity: usize,
    unhandled: VecDeque<usize>,
    line: VecDeque<Sender>,
    places: usize,
}

impl Model {
    fn is_full(&self) -> bool {
        self.unhandled.len() + self.places >= self.capacity
    }

    fn let_go(&mut self, at: usize) -> Option<Sender> {
        self.line.remove(at).inspect(|sender| self.places += usize::from(sender.needs_place))
    }

    fn grant(&mut self) -> Vec<Sender> {
        std::iter::from_fn(|| if self.is_full() { None } else { self.let_go(0) }).collect()
    }

    fn ticket(&self, at: usize) -> Ticket {
        self.line.get(at).map_or(Ticket(0), |sender| sender.ticket)
    }
}

fn step() -> impl Strategy<Value = Step> {
    let admissions = vec![Admission::IfRoom, Admission::Overdraft, Admission::Reserved];
    prop_oneof![
        5 => prop::sample::select(admissions).prop_map(Step::Send),
        3 => any::<bool>().prop_map(|needs_place| Step::Join { needs_place }),
        1 => (0..3usize).prop_map(Step::Withdraw),
        1 => (0..3usize).prop_map(Step::Excuse),
        1 => Just(Step::GiveUpPlace),
        3 => (0..4usize).prop_map(Step::Handle),
    ]
}

fn follow(capacity: u32, steps: Vec<Step>) {
    let (mut mailbox, mut batch) = (Mailbox::<usize, Sender>::new(capacity), VecDeque::new());
    let mut model = Model { capacity: capacity.max(1) as usize, ..Model::default() };
    for (message, step) in steps.into_iter().enumerate() {
        match step {
            Step::Send(Admission::Reserved) | Step::GiveUpPlace if model.places == 0 => {}
            Step::Send(admission) => {
                let enters = admission != Admission::IfRoom || !model.is_full();
                assert_eq!(mailbox.check(admission).is_ok(), enters);
                model.places -= usize::from(admission == Admission::Reserved);
                if enters {
                    mailbox.push(message);
                    model.unhandled.push_back(message);
                }
            }
            Step::Join { needs_place } => {
                let sender = Sender { ticket: mailbox.issue_ticket(), needs_place };
                model.line.push_back(sender);
                assert_eq!(mailbox.join(sender.ticket, sender), model.grant().pop());
            }
            Step::Withdraw(at) => {
                assert_eq!(mailbox.withdraw(model.ticket(at)), model.line.remove(at));
            }
            Step::Excuse(at) => assert_eq!(mailbox.excuse(model.ticket(at)), model.let_go(at)),
            Step::GiveUpPlace => {
                mailbox.unreserve();
                model.places -= 1;
                assert_eq!(mailbox.grant(), model.grant());
            }
            Step::Handle(count) => {
                for handled in batch.drain(..count.min(batch.len())) {
                    assert_eq!(Some(handled), model.unhandled.pop_front());
                }
                let in_hand = batch.len();
                mailbox.refill(&mut batch, in_hand);
                assert_eq!(batch.is_empty(), model.unhandled.is_empty());
                assert_eq!(mailbox.grant(), model.grant());
            }
        }
        assert_eq!(mailbox.is_full(), model.is_full());
        assert!(mailbox.is_full() || !mailbox.has_line(), "a sender waits beside free room");
    }

    let (queued, line) = mailbox.close();
    batch.extend(queued);
    assert_eq!((batch, line), (model.unhandled, model.line.into()));
    assert_eq!(mailbox.check(Admission::Forced), Err(Fault::Stopped));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn messages_and_senders_keep_their_order_within_the_bound(
        capacity in 0..5u32,
        steps in prop::collection::vec(step(), 0..100),
    ) {
        follow(capacity, steps);
    }
}
