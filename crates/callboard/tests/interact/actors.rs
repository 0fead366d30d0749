//! Actors as callers, and as peers.

use std::collections::BTreeMap;

use callboard::atomic::*;
use callboard::interact::{Coordinator, Handler, Interact, Job, JobError, Outcome, Withdrawn};
use callboard::prelude::*;
use callboard_testkit::Probe;
use serde_json::json;

use crate::rig::{Answer, Rig, Work, call, states};

struct Counter(i64);

#[behavior(effects = Reply<Job<Work>>)]
impl Counter {
    fn count(&mut self, job: Call<Job<Work>>) -> Acted<Self> {
        self.0 += 1;
        send(job.reply(Ok(Answer { n: self.0 })))
    }
}

async fn answers(rig: &Rig, handler: Handler, ids: &[&str]) -> Vec<i64> {
    let _ana = rig.broker.peer(&rig.contract, "ana").serve_with("ask", handler).await.unwrap();
    let (coordinator, mut answers) = (rig.coordinator().await, Vec::new());
    for id in ids {
        let outcome = coordinator.run(call("ask", id).input("to", "ana")).await.unwrap();
        answers.push(outcome.typed::<Answer, Answer>().unwrap().value.unwrap().n);
    }
    answers
}

#[tokio::test]
async fn an_actor_starts_an_interaction_as_an_effect() {
    struct Asker(Addr<Outcome>);

    #[effects]
    enum AskerEffect {
        Ask(Run<Interact>),
        Tell(Tell<Outcome>),
    }

    #[behavior(effects = AskerEffect, resources = Coordinator)]
    impl Asker {
        fn ask(&mut self, to: String) -> Acted<Self> {
            send(call("ask", "a").input("to", to).start())
        }

        fn closed(&mut self, Done(outcome, ()): Done<Interact>) -> Acted<Self> {
            send(self.0.tell(outcome?))
        }
    }

    let (rig, system) = (Rig::embedded(), System::new());
    let (_ana, mut probe) = (rig.answering("ana", "ask", 5).await, Probe::new(&system));
    let asker = system.spawn_with(Asker(probe.addr()), rig.coordinator().await);
    asker.tell("ana".to_owned()).await.unwrap();
    assert_eq!(probe.next().await.value, Some(json!({ "n": 5 })));
}

#[tokio::test]
async fn an_actor_serves_a_peer() {
    let system = System::new();
    let handler = Handler::actor(system.spawn(Counter(0)).addr());
    assert_eq!(answers(&Rig::embedded(), handler, &["a", "b"]).await, [1, 2]);
}

#[tokio::test]
async fn global_actors_on_another_node_serve_a_peer() {
    #[kind(name = "counter", accepts(Call<Job<Work>>), on_demand)]
    struct Counters;

    let cluster = Cluster::embedded();
    let mut host = cluster.node("host");
    host.host(Counters, |_| Ok(Counter(0)));
    let (_host, node) = (host.start().await.unwrap(), cluster.node("peer").start().await.unwrap());
    let handler = Handler::global(&node, |job: &Job<Work>| Counters::id(job.id.as_str()));
    assert_eq!(answers(&Rig::embedded(), handler, &["a", "b", "a"]).await, [1, 1, 2]);
}

#[cfg(feature = "gateway")]
#[tokio::test]
async fn a_bound_client_serves_a_peer_through_its_actor() {
    use callboard::gateway::{ClientError, Connector, Gateway, Session};

    #[kind(name = "person", accepts(Call<Job<Work>>, Answer))]
    struct People;
    #[message]
    #[request(SignIn)]
    struct SignIn;
    struct Person(Option<Call<Job<Work>>>);

    #[effects]
    enum PersonEffect {
        Show(Push<Work>),
        Reply(Reply<Job<Work>>),
    }

    #[behavior(effects = PersonEffect)]
    impl Person {
        fn show(&mut self, job: Call<Job<Work>>) -> Acted<Self> {
            send(Push(self.0.insert(job).payload.clone()))
        }

        fn answered(&mut self, answer: Answer) -> Acted<Self> {
            send(self.0.take().expect("a job was shown").reply(Ok(answer)))
        }
    }

    async fn sign_in(session: Session, _: SignIn) -> Result<SignIn, ClientError> {
        session.bind(&session.node().get_or_create(&People::id("ana"), ()).await?.actor).await?;
        Ok(SignIn)
    }

    async fn relay(session: Session, answer: Answer) -> Result<(), ClientError> {
        Ok(session.tell(&People::id("ana"), answer).await?)
    }

    let mut node = Cluster::embedded().node("edge");
    node.host(People, |_| Ok(Person(None)));
    let node = node.start().await.unwrap();
    let gateway = Gateway::anonymous(&node).on_request(sign_in).on_send(relay).build();
    let listener = gateway.listen(0).await.unwrap();
    let client = Connector::connect(&listener.url()).await.unwrap();
    client.request(SignIn).await.unwrap();

    let person = async {
        let work: Work = client.wait_for(std::time::Duration::from_secs(30)).await.unwrap();
        client.send(Answer { n: work.id.len() as i64 }).await.unwrap();
    };
    let (rig, handler) =
        (Rig::embedded(), Handler::global(&node, |_: &Job<Work>| People::id("ana")));
    assert_eq!(tokio::join!(answers(&rig, handler, &["four"]), person).0, [4]);
}

#[tokio::test]
async fn a_pool_serves_a_peer() {
    struct Measurer;

    #[pool_worker(result = Result<Answer, JobError>)]
    impl Measurer {
        fn transition(&mut self, assignment: Assignment<Job<Work>>) -> WorkerActed<Self> {
            let n = assignment.payload().id.len() as i64;
            Ok(Actions::cont().with_send(assignment.complete(Ok(Answer { n }))))
        }
    }

    let system = System::new();
    let pool = fifo(
        |_| WorkerSubmission::immediate(Measurer),
        OrderedRoles::new(0..2).unwrap(),
        ActivationPolicy::new(2).unwrap(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(10),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let handler = Handler::pool(system.spawn(pool.unwrap()).addr());
    assert_eq!(answers(&Rig::embedded(), handler, &["a", "four"]).await, [1, 4]);
}

#[tokio::test]
async fn a_keyed_pool_gives_the_jobs_of_one_key_to_one_worker() {
    struct Tally(i64);

    #[pool_worker(result = Result<Answer, JobError>)]
    impl Tally {
        fn transition(&mut self, assignment: Assignment<Job<Work>>) -> WorkerActed<Self> {
            self.0 += 1;
            Ok(Actions::cont().with_send(assignment.complete(Ok(Answer { n: self.0 }))))
        }
    }

    let system = System::new();
    let pool = keyed(
        |_| WorkerSubmission::immediate(Tally(0)),
        OrderedRoles::new(0..2).unwrap(),
        |length: &usize| length % 2,
        ActivationPolicy::new(2).unwrap(),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(10),
        BindingCapacity::new(2).unwrap(),
        Interruption::Fail,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let pool = system.spawn(pool.unwrap());
    let handler = Handler::keyed_pool(pool.addr(), |job: &Job<Work>| job.id.len());
    assert_eq!(answers(&Rig::embedded(), handler, &["a", "b", "cd", "e"]).await, [1, 2, 1, 3]);
}

#[tokio::test]
async fn an_actor_is_told_of_a_cancellation_and_acknowledges_by_dropping_the_job() {
    struct Keeper(BTreeMap<Withdrawn, Call<Job<Work>>>, Addr<()>);

    #[behavior(effects = Tell<()>)]
    impl Keeper {
        fn keep(&mut self, job: Call<Job<Work>>) -> Acted<Self> {
            self.0.insert(job.withdrawn(), job);
            send(self.1.tell(()))
        }

        fn withdraw(&mut self, job: Withdrawn) {
            self.0.remove(&job);
        }
    }

    let (rig, system) = (Rig::embedded(), System::new());
    let mut kept = Probe::new(&system);
    let keeper = system.spawn(Keeper(BTreeMap::new(), kept.addr()));
    let handler = Handler::actor(keeper.addr::<Call<Job<Work>>>()).cancelling(keeper.addr());
    let _ana = rig.broker.peer(&rig.contract, "ana").serve_with("ask", handler).await.unwrap();
    let operation =
        rig.coordinator().await.start(call("ask", "a").input("to", "ana")).await.unwrap();
    kept.next().await;
    operation.cancel_as("root").await.unwrap();
    assert_eq!(states(&operation.await.unwrap()), "ana:cancelled");
}
