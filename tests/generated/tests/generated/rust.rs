//! Typed calls, peer traits and port traits, on the embedded broker.

use std::collections::BTreeMap;

use callboard::interact::{
    Broker, CallError, Choice, Coordinator, Directory, Handler, Job, JobError, Outcome, SetupError,
    Status, Typed,
};
use callboard::prelude::*;
use callboard_testkit::Probe;
use generated::exchanges::contract::{Answer, Work};
use generated::exchanges::interactions::{self, *};
use generated::{awkward, patterns};
use serde_json::{Value, json};

pub fn work(id: &str) -> Work {
    Work { id: id.to_owned(), lane: None }
}

struct Quotes(i64);

impl AskPeer for Quotes {
    async fn ask(&self, _: Job<Work>) -> Result<Answer, JobError> {
        Ok(Answer { n: self.0 })
    }
}

struct Arithmetic;

impl ProductPort for Arithmetic {
    async fn reduce(
        &self,
        all: Vec<Answer>,
    ) -> Result<generated::exchanges::contract::ProductOutput, Failure> {
        Ok(generated::exchanges::contract::ProductOutput(all.iter().map(|it| it.n).product()))
    }
}

impl PickerPort for Arithmetic {
    async fn pick(&self, mut choice: Choice) -> Result<String, Failure> {
        Ok(choice.candidates.remove(1))
    }
}

#[tokio::test]
async fn each_aggregate_has_its_type_and_each_port_its_trait() {
    let broker = Broker::embedded();
    let _ana = serve_ask(&broker.peer(&CONTRACT, "ana"), Quotes(3)).await.unwrap();
    let _ben = serve_ask(&broker.peer(&CONTRACT, "ben"), Quotes(5)).await.unwrap();
    let builder = || broker.coordinator(&CONTRACT).only(["multiply", "pick", "total", "notify"]);
    let lacking = builder().with_picker(Arithmetic).start().await;
    assert!(matches!(lacking, Err(SetupError::MissingPort { port, .. }) if port == "product"));
    let coordinator =
        builder().with_picker(Arithmetic).with_product(Arithmetic).start().await.unwrap();

    let product = coordinator.call(multiply(&work("a"))).await.unwrap();
    assert_eq!(product.value.map(|it| it.0), Some(15));
    assert_eq!(product.branches[0].result, Some(Answer { n: 3 }));
    let picked = coordinator.start_call(pick(&work("a"))).await.unwrap();
    assert_eq!(
        picked.await.unwrap().value.unwrap().into_values().collect::<Vec<_>>(),
        [Answer { n: 5 }]
    );
    let sum = coordinator.call(total(&vec![work("a"), work("b"), work("c")])).await.unwrap();
    assert_eq!(sum.value, Some(11_i64));
    assert_eq!(coordinator.call(notify(&work("a"))).await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_whole_float_is_an_integer_and_a_value_that_cannot_fit_keeps_its_outcome() {
    let broker = Broker::embedded();
    let echo = async |job: Job<Work>| Ok(json!({ "n": job.id.parse::<Value>()? }));
    let _ana = broker.peer(&CONTRACT, "ana").serve("once", echo).await.unwrap();
    let coordinator = broker.coordinator(&CONTRACT).only(["once"]).start().await.unwrap();
    let asking =
        |number| coordinator.call(interactions::once(&"ana".parse().unwrap(), &work(number)));

    assert_eq!(asking("8.0").await.unwrap().value.unwrap()["ana"], Answer { n: 8 });
    let Err(CallError::Untyped { outcome, .. }) = asking("1e30").await else { panic!() };
    assert_eq!(outcome.value, Some(json!({ "ana": { "n": 1e30 } })));
}

#[tokio::test]
async fn a_pipeline_gives_the_value_of_each_stage() {
    use patterns::interactions::{CONTRACT, quote};
    let (broker, names) = (Broker::embedded(), ["quote".to_owned()]);
    let _peers = broker.stand_ins(&CONTRACT, &names, &[]).await.unwrap();
    let team = Directory::default().group("docs", ["ana", "ben"]);
    let coordinator =
        broker.coordinator(&CONTRACT).only(names).directory(team).start().await.unwrap();
    let order = json!({ "team": "docs", "job": { "id": "a" }, "batch": { "items": [{ "id": "b" }, { "id": "c" }] } });
    let outcome = coordinator.call(quote(&serde_json::from_value(order).unwrap())).await.unwrap();
    let values = outcome.value.unwrap();
    assert_eq!((values.total, values.cheapest), (Some(6.0), Some(3.0)));
}

#[tokio::test]
async fn awkward_names_keep_their_spelling_on_the_wire() {
    use awkward::contract::{Kind, TypeRequest};
    use awkward::interactions::{CONTRACT, r#type};
    let broker = Broker::embedded();
    let parameters = async |job: Job<Value>| Ok(job.parameters);
    let _peer = broker.peer(&CONTRACT, "2fa").serve("type", parameters).await.unwrap();
    let coordinator = broker.coordinator(&CONTRACT).only(["type"]).start().await.unwrap();
    let call = r#type(&Kind::B, &Kind::A, &Kind::A, &TypeRequest::Integer(1));
    let value = coordinator.call(call).await.unwrap().value.unwrap();
    assert_eq!(value["2fa"], json!({ "type": "b", "peer": "2fa" }));
}

#[tokio::test]
async fn an_actor_serves_a_generated_request() {
    struct Seller;

    #[behavior(effects = Reply<Job<Work>>)]
    impl Seller {
        fn sell(&mut self, job: Call<Job<Work>>) -> Acted<Self> {
            send(job.reply(Ok(Answer { n: 4 })))
        }
    }

    let (broker, system) = (Broker::embedded(), System::new());
    let handler = Handler::actor(system.spawn(Seller).addr());
    let _ana = broker.peer(&CONTRACT, "ana").serve_with("once", handler).await.unwrap();
    let coordinator = broker.coordinator(&CONTRACT).only(["once"]).start().await.unwrap();
    let outcome = coordinator.call(once(&"ana".parse().unwrap(), &work("a"))).await.unwrap();
    assert_eq!(outcome.value.unwrap()["ana"].n, 4);
}

type Once = Typed<BTreeMap<String, Answer>, Answer>;

struct Buyer(Addr<Outcome<BTreeMap<String, Answer>, Answer>>);

#[effects]
enum BuyerEffect {
    Ask(Run<Once>),
    Tell(Tell<Outcome<BTreeMap<String, Answer>, Answer>>),
}

#[behavior(effects = BuyerEffect, resources = Coordinator)]
impl Buyer {
    fn buy(&mut self, work: Work) -> Acted<Self> {
        send(once(&"ana".parse()?, &work).start())
    }

    fn answered(&mut self, Done(outcome, ()): Done<Once>) -> Acted<Self> {
        send(self.0.tell(outcome?))
    }
}

#[tokio::test]
async fn an_actor_makes_a_typed_call_as_an_effect() {
    let (broker, system) = (Broker::embedded(), System::new());
    let _ana = serve_ask(&broker.peer(&CONTRACT, "ana"), Quotes(3)).await.unwrap();
    let coordinator = broker.coordinator(&CONTRACT).only(["once"]).start().await.unwrap();
    let mut outcomes = Probe::new(&system);
    system.spawn_with(Buyer(outcomes.addr()), coordinator).tell(work("a")).await.unwrap();
    assert_eq!(outcomes.next().await.value.unwrap()["ana"].n, 3);
}
