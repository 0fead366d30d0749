//! An actor that logs the name of each message, and then does what the message says.

use std::sync::{Arc, Mutex};

use callboard_behavior::host::{Expected, Host, Outcome, Pace, Scope};
use callboard_behavior::{
    Acted, Actions, Addr, Answered, Behavior, Call, Effect, Event, Fault, Handles, Includes, Never,
    NoResources, Now, Parcel, Reply, ReplyTo, Request,
};

use crate::Handle;

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(super) fn record(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub(super) fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

pub(super) struct Script {
    pub(super) name: &'static str,
    steps: Vec<Step>,
}

/// A message that is only logged.
pub(super) fn note(name: &'static str) -> Script {
    Script { name, steps: Vec::new() }
}

impl Script {
    pub(super) fn telling(self, to: &Handle<Puppet>, script: Script) -> Script {
        self.then(Step::Tell(to.addr(), script))
    }

    /// The answer is logged as "NAME gave ANSWER".
    pub(super) fn asking(self, to: &Handle<Puppet>, script: Script) -> Script {
        self.then(Step::Ask(to.addr(), script))
    }

    /// Holds the actor's mail until `hold` is released.
    pub(super) fn holding(self, hold: &Hold) -> Script {
        self.then(Step::Hold(hold.clone()))
    }

    pub(super) fn running(self, code: impl FnOnce() + Send + 'static) -> Script {
        self.then(Step::Run(Box::new(code)))
    }

    fn then(mut self, step: Step) -> Script {
        self.steps.push(step);
        self
    }
}

impl Request for Script {
    type Reply = ();
}

#[derive(Clone, Default)]
pub(super) struct Hold(Arc<Mutex<Option<ReplyTo<()>>>>);

impl Hold {
    pub(super) fn release(&self) {
        let reply_to = self.0.lock().unwrap().take();
        reply_to.expect("the actor is held").send(());
    }
}

pub(super) enum Step {
    Tell(Addr<Mail>, Script),
    Ask(Addr<Mail>, Script),
    Reply(Reply<Script>),
    Hold(Hold),
    Run(Box<dyn FnOnce() + Send>),
}

impl Effect<Puppet> for Step {
    fn perform(self, scope: &mut impl Scope<Puppet>) {
        match self {
            Step::Tell(to, script) => to.tell(script).perform(scope),
            Step::Ask(to, script) => {
                let name = script.name;
                to.ask(script).carrying(name).perform(scope);
            }
            Step::Reply(reply) => reply.perform(scope),
            Step::Hold(hold) => {
                let expected = Expected { pace: Pace::Hold, timeout: None, from: None };
                let reply_to = scope.host().expect(expected, |_| Outcome::Nothing);
                *hold.0.lock().unwrap() = reply_to;
            }
            Step::Run(code) => code(),
        }
    }
}

pub(super) enum Mail {
    Told(Script),
    Asked(Call<Script>),
}

impl Includes<Script> for Mail {
    fn wrap(script: Script) -> Mail {
        Mail::Told(script)
    }

    fn extract(self) -> Option<Script> {
        if let Mail::Told(script) = self { Some(script) } else { None }
    }
}

impl Includes<Call<Script>> for Mail {
    fn wrap(call: Call<Script>) -> Mail {
        Mail::Asked(call)
    }

    fn extract(self) -> Option<Call<Script>> {
        if let Mail::Asked(call) = self { Some(call) } else { None }
    }
}

pub(super) struct Puppet(pub(super) Log);

type Answer = Answered<Script, &'static str>;

impl Behavior for Puppet {
    type Mail = Mail;
    type Fact = Answer;
    type Effects = Step;
    type Resources = NoResources;
    type Report = Never;

    const HAS_FIRST_TURN: bool = false;

    fn transition(&mut self, event: Event<Mail, Answer>, _: &impl Now) -> Acted<Self> {
        let (reply, script) = match event {
            Event::Mail(Mail::Told(script)) => (None, script),
            Event::Mail(Mail::Asked(Call { body, reply_to })) => {
                (Some(Step::Reply(Reply { to: reply_to, value: () })), body)
            }
            Event::Fact(Answered(answer, name)) => {
                self.0.record(format!("{name} gave {answer:?}"));
                return Ok(Actions::cont());
            }
            Event::StopRequested => return Ok(Actions::finish()),
            Event::Start(_) | Event::Stopping => return Ok(Actions::cont()),
        };
        self.0.record(script.name);
        Ok(Actions::cont().with_sends(reply.into_iter().chain(script.steps)))
    }

    fn abandon_mail(mail: Mail, fault: Fault) -> Parcel {
        Parcel::new(match mail {
            Mail::Told(script) => script.name,
            Mail::Asked(call) => call.refuse(fault).name,
        })
    }
}

impl Handles<Answer> for Puppet {
    fn fact(answer: Answer) -> Answer {
        answer
    }
}
