//! `POST /deliveries`.

use delivery_dispatch::shared::configuration::{NodeName, ServerOptions, Urls};
use delivery_dispatch::shared::contracts::DeliveryStatus::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::world::{A, World, name, order, until};

fn with(field: &str, value: Value) -> Value {
    let mut body = order("d");
    body[field] = value;
    body
}

#[tokio::test]
async fn a_repeat_changes_nothing_and_another_body_gets_409() {
    let world = World::start().await;
    let (courier, customer) = (world.courier(A).await, world.follower("d").await);
    let repeat_and_conflict = async || {
        world.create("d").await;
        for field in ["customerId", "pickupAddress", "dropoffAddress"] {
            let (status, error) = world.post(with(field, json!("other"))).await;
            assert_eq!((status, &error["code"]), (409, &json!("Rejected")));
        }
    };
    world.create("d").await;
    repeat_and_conflict().await;
    courier.answer_next(true).await;
    customer.expect("d", &[Assigned, Accepted, PickedUp, Delivered]).await;
    repeat_and_conflict().await;
    customer.expect_nothing_more().await;
    assert_eq!(world.outcomes("d"), ["offered", "accepted"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_that_race_across_two_dispatch_nodes_have_one_winner() {
    let (world, mut second) = (World::start().await, Urls::default());
    world.server.host().start(NodeName::Dispatch, &mut second).await.unwrap();
    until(async || world.logged("kind=actor-route") == 4).await;
    let urls = [&world.server.urls().http, &second.http];
    let (courier, customer) = (world.courier(A).await, world.customer("").await);

    for delivery in (0..10).map(|n| format!("d{n}")) {
        // Each of two bodies goes to each node twice.
        let posts = (0..8).map(|n| {
            let mut body = order(&delivery);
            body["pickupAddress"] = json!(["north", "south"][n % 2]);
            world.post_to(urls[n / 4], body)
        });
        let statuses: Vec<_> = join_all(posts).await.into_iter().map(|it| it.0).collect();
        assert!([[200, 409].repeat(4), [409, 200].repeat(4)].contains(&statuses), "{statuses:?}");
        courier.answer_next(true).await;
        customer.subscribe(&delivery).await;
        customer.expect(&delivery, &[Assigned, Accepted, PickedUp, Delivered]).await;
        assert_eq!(world.outcomes(&delivery), ["offered", "accepted"]);
    }
}

#[tokio::test]
async fn a_bad_body_gets_an_error_that_names_its_fault() {
    let world = World::start().await;
    for (body, status, named) in [
        (String::new(), 400, "not JSON"),
        ("deliveryId=d".into(), 400, "not JSON"),
        (format!("{0}{0}", order("d")), 400, "not JSON"),
        (r#"["d","c","p","d"]"#.into(), 400, "object"),
        ("{}".into(), 400, "deliveryId"),
        (with("deliveryId", json!(7)).to_string(), 400, "deliveryId"),
        (with("deliveryId", json!("")).to_string(), 400, "deliveryId"),
        (with("deliveryId", json!("x".repeat(129))).to_string(), 400, "deliveryId"),
        (with("customerId", json!("a\nb")).to_string(), 400, "customerId"),
        (with("pickupAddress", Value::Null).to_string(), 400, "pickupAddress"),
        (with("pickupAddress", json!("x".repeat(65_536))).to_string(), 413, "limit"),
    ] {
        let (answered, error) = world.post(&body).await;
        assert_eq!((answered, &error["code"]), (status, &json!("BadFrame")), "{error}");
        assert!(error["message"].as_str().unwrap().contains(named), "{error}");
    }
    assert_eq!(world.outcomes("d"), [""; 0]);
    assert_eq!(world.post(with("unknown", json!(1))).await.0, 200);
}

#[tokio::test]
async fn another_path_or_method_is_told_what_the_api_is() {
    let world = World::start().await;
    for (path, status) in [("/", 404), ("/deliveries", 405)] {
        let url = format!("{}{path}", world.server.urls().http);
        let response = world.http.get(url).send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(
            response.json::<Value>().await.unwrap()["message"],
            "the API is POST /deliveries"
        );
    }
}

#[tokio::test]
async fn any_text_works_as_an_id_and_stays_text_in_the_log() {
    let longest = "🚲".repeat(128);
    let options =
        ServerOptions { couriers: [name(&longest)].into(), ..ServerOptions::on_free_ports() };
    let world = World::with(options).await;
    let courier = world.courier(&longest).await;
    let customer = world.customer("?customerId=%E5%AE%A2%20*.%3E").await;
    for (delivery, logged) in [
        ("a.b.*.>", "a.b.*.>"),
        ("../配達", "../配達"),
        (" ", r#"" ""#),
        (r#"x status="y""#, r#""x status=\"y\"""#),
        (&longest, &longest),
    ] {
        let mut body = order(delivery);
        body["customerId"] = json!("客 *.>");
        assert_eq!(world.post(body).await, (200, json!({"deliveryId": delivery})));
        customer.subscribe(delivery).await;
        courier.answer_next(true).await;
        customer.expect(delivery, &[Assigned, Accepted, PickedUp, Delivered]).await;
        assert_eq!(world.logged(&format!("tracking status=Delivered delivery={logged}")), 1);
    }
    assert_eq!(world.logged(r#"bound customer="客 *.>""#), 1);
}
