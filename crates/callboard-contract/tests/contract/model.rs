//! What an executor gets.

use std::time::Duration;

use callboard_contract::model::*;
use serde_json::json;

use crate::example;

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn defaults_are_filled_in() {
    let contract = example("patterns");
    let it = &contract.interactions["multicast"];
    assert_eq!(
        (&it.distribute, &it.delivery, &it.aggregate),
        (&Distribution::Each, &Delivery::Core, &Aggregate::Collect)
    );
    assert_eq!((it.complete, it.count, it.retry.attempts), (Completion::Sent, Count::Peers, 1));
    assert_eq!((it.deadline.default, it.retain), (seconds(30), seconds(600)));
    assert_eq!(
        (it.audience.sender, it.audience.membership),
        (Inclusion::Exclude, Membership::Admission)
    );
    assert_eq!(contract.interactions["total"].count, Count::Branches);
    assert_eq!(example("review").interactions["review"].authorize.as_ref().unwrap().at.len(), 4);
}

#[test]
fn a_manifest_spans_applications_and_every_field_is_read() {
    let contract = example("manifest");
    let it = &contract.interactions["anyone"];
    assert_eq!(
        contract.channel_of(it.request.as_ref().unwrap()).address.as_deref(),
        Some("review.request.{peer}")
    );
    let any = Anycast {
        select: Select::Port("picker".into()),
        eligible: Some("admins".into()),
        claim: seconds(3),
        renew: seconds(1),
    };
    assert_eq!(it.distribute, Distribution::Any(any));
    assert_eq!(it.audience.membership, Membership::Live { close_after: Some(seconds(1)) });
    assert_eq!(
        (it.audience.on_revoke, it.audience.undersized),
        (OnRevoke::Keep, Undersized::Proceed)
    );
    assert_eq!(
        it.delivery,
        Delivery::Stream { stream: "REVIEWS".into(), expire: Some(seconds(10)) }
    );
    assert_eq!((it.complete, it.count), (Completion::Quorum(Quorum::Fraction(2, 3)), Count::Peers));
    assert_eq!((it.on_partial_dispatch, it.retain), (OnPartialDispatch::Abort, seconds(3600)));
    assert_eq!(it.aggregate, Aggregate::Reducer("judge".into()));
    let cancel = it.cancel.as_ref().unwrap();
    assert_eq!(
        (&cancel.by, cancel.mode),
        (&CancelBy::Policy("admins".into()), CancelMode::Acknowledged { timeout: seconds(2) })
    );
    let stream = &contract.streams["REVIEWS"];
    assert_eq!(
        (stream.retention, stream.storage, stream.replicas),
        (Retention::Workqueue, Storage::Memory, 3)
    );
    assert_eq!((stream.ack_wait, stream.max_deliver), (seconds(5), Some(4)));
    let pipeline = &contract.pipelines["twice"];
    assert!(pipeline.durable && pipeline.stages.keys().eq(["first", "second"]));
}

#[test]
fn a_quorum_rounds_up() {
    assert_eq!([3, 4].map(|total| Quorum::Majority.of(total)), [2, 3]);
    assert_eq!([3, 4].map(|total| Quorum::Fraction(2, 3).of(total)), [2, 3]);
}

#[test]
fn a_message_has_its_traits_and_validates_across_files() {
    let contract = example("split");
    let message = &contract.channels["folders"].messages["folder"];
    assert_eq!(message.content_type.as_deref(), Some("application/json"));
    assert!(message.headers.validator().unwrap().validate(&json!({ "trace": 1 })).is_err());
    let nameless = json!({ "name": "top", "files": [{ "folder": {} }] });
    let violation = message.payload.validator().unwrap().validate(&nameless).unwrap_err();
    assert_eq!(violation.pointer, "/files/0/folder");
}
