//! Plays the customer and both couriers, and asserts what each of them sees.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use callboard::gateway::Connector;

use super::server_evidence::ServerEvidence;
use super::wire_check::WireCheck;
use crate::shared::configuration::DEFAULT_CUSTOMER;
use crate::shared::contracts::DeliveryStatus::{
    self, Accepted, Assigned, Delivered, Failed, PickedUp, Reassigned,
};
use crate::shared::contracts::{
    BindCourierSessionReq, CourierDecisionMsg, CreateDeliveryReq, CreateDeliveryRes,
    DeliveryStatusNotify, Name, OfferDeliveryNotify, SubscribeDeliveryReq,
};
use crate::shared::evidence::Outcome;
use crate::shared::markers::{Log, Marker};

/// The first candidate.
pub const COURIER_A: &str = "courier-a";
/// The second candidate.
pub const COURIER_B: &str = "courier-b";
/// The delivery that A accepts.
pub const SUCCESS: &str = "delivery-success";
/// The delivery that A lets run out, and B accepts.
pub const REASSIGN: &str = "delivery-reassign";
/// The delivery that both reject.
pub const EXHAUSTED: &str = "delivery-exhausted";

/// The bound on every wait but that for an offer to run out.
pub(super) const PROMPTLY: Duration = Duration::from_secs(15);

/// A status, and the courier that goes with it.
pub(super) type Status = (DeliveryStatus, Option<&'static str>);

const A: Option<&str> = Some(COURIER_A);
const B: Option<&str> = Some(COURIER_B);
const SUCCEEDS: [Status; 4] = [(Assigned, A), (Accepted, A), (PickedUp, A), (Delivered, A)];
const IS_REASSIGNED: [Status; 5] =
    [(Assigned, A), (Reassigned, B), (Accepted, B), (PickedUp, B), (Delivered, B)];
const FAILS: [Status; 3] = [(Assigned, A), (Reassigned, B), (Failed, None)];

pub(super) struct Scenario {
    pub(super) http: reqwest::Client,
    pub(super) deliveries_url: String,
    pub(super) courier_a: Connector,
    pub(super) courier_b: Connector,
    pub(super) customer: Connector,
    pub(super) evidence: ServerEvidence,
    pub(super) wire: WireCheck,
    pub(super) patience: Duration,
}

impl Scenario {
    pub(super) async fn run(self, log: &Log) -> Result<()> {
        for courier in [COURIER_A, COURIER_B] {
            self.bind(courier).await.with_context(|| format!("binding {courier}"))?;
        }
        for delivery in [SUCCESS, REASSIGN, EXHAUSTED] {
            self.subscribe(delivery).await.with_context(|| format!("subscribing to {delivery}"))?;
        }
        self.success().await.context(SUCCESS)?;
        self.reassignment().await.context(REASSIGN)?;
        self.exhaustion().await.context(EXHAUSTED)?;
        self.nothing_more_comes().await?;
        log.write(&Marker::ReassignmentCompleted);

        self.wire.verdict()?;
        self.check_evidence().await.context("checking the server's evidence")?;
        log.write(&Marker::EvidenceCompleted);

        tokio::join!(self.courier_a.close(), self.courier_b.close(), self.customer.close());
        log.write(&Marker::Completed);
        Ok(())
    }

    async fn success(&self) -> Result<()> {
        let delivery = self.create(SUCCESS).await?;
        let offered = self.expect_offer(COURIER_A, &delivery, PROMPTLY).await;
        offered.context("a server offers each id once, so it needs a restart between checks")?;
        self.decide(COURIER_A, &delivery, true).await?;
        self.expect_statuses(&delivery, &SUCCEEDS).await
    }

    async fn reassignment(&self) -> Result<()> {
        let delivery = self.create(REASSIGN).await?;
        self.expect_offer(COURIER_A, &delivery, PROMPTLY).await?;
        self.expect_offer(COURIER_B, &delivery, self.patience).await?;
        self.decide(COURIER_B, &delivery, true).await?;
        self.expect_statuses(&delivery, &IS_REASSIGNED).await?;

        // Only now does A answer. The record of it shows that Dispatch has seen the decision.
        self.decide(COURIER_A, &delivery, true).await?;
        let attempts = [
            (1, COURIER_A, Outcome::Offered),
            (1, COURIER_A, Outcome::Expired),
            (2, COURIER_B, Outcome::Offered),
            (2, COURIER_B, Outcome::Accepted),
            (1, COURIER_A, Outcome::Stale),
        ];
        self.evidence.expect_attempts(REASSIGN, &attempts).await
    }

    async fn exhaustion(&self) -> Result<()> {
        let delivery = self.create(EXHAUSTED).await?;
        for courier in [COURIER_A, COURIER_B] {
            self.expect_offer(courier, &delivery, PROMPTLY).await?;
            self.decide(courier, &delivery, false).await?;
        }
        self.expect_statuses(&delivery, &FAILS).await
    }

    /// Neither the late decision nor the failure may have brought a further push.
    async fn nothing_more_comes(&self) -> Result<()> {
        // An actor's pushes and replies arrive in order, so each reply flushes what went before.
        self.bind(COURIER_A).await?;
        self.bind(COURIER_B).await?;
        for delivery in [REASSIGN, EXHAUSTED] {
            self.subscribe(delivery).await?;
        }
        let unread = [&self.customer, &self.courier_a, &self.courier_b].map(Connector::unread);
        ensure!(unread == [0; 3], "the customer, A and B got {unread:?} frames too many");
        Ok(())
    }

    async fn check_evidence(&self) -> Result<()> {
        let accepted = [(1, COURIER_A, Outcome::Offered), (1, COURIER_A, Outcome::Accepted)];
        let rejected = [
            (1, COURIER_A, Outcome::Offered),
            (1, COURIER_A, Outcome::Rejected),
            (2, COURIER_B, Outcome::Offered),
            (2, COURIER_B, Outcome::Rejected),
        ];
        self.evidence.expect_attempts(SUCCESS, &accepted).await?;
        self.evidence.expect_attempts(EXHAUSTED, &rejected).await?;
        self.evidence.expect_statuses(SUCCESS, &SUCCEEDS)?;
        self.evidence.expect_statuses(REASSIGN, &IS_REASSIGNED)?;
        self.evidence.expect_statuses(EXHAUSTED, &FAILS)
    }

    fn courier(&self, courier: &str) -> &Connector {
        if courier == COURIER_A { &self.courier_a } else { &self.courier_b }
    }

    async fn bind(&self, courier: &str) -> Result<()> {
        let request = BindCourierSessionReq { courier_id: courier.parse()? };
        let bound = self.courier(courier).request_within(request, PROMPTLY).await?;
        ensure!(bound.courier_id.as_ref() == courier, "the reply was {bound:?}");
        Ok(())
    }

    async fn subscribe(&self, delivery: &str) -> Result<()> {
        let request = SubscribeDeliveryReq { delivery_id: delivery.parse()? };
        let subscribed = self.customer.request_within(request, PROMPTLY).await?;
        ensure!(subscribed.delivery_id.as_ref() == delivery, "the reply was {subscribed:?}");
        Ok(())
    }

    async fn create(&self, delivery: &str) -> Result<CreateDeliveryReq> {
        let request = CreateDeliveryReq {
            delivery_id: delivery.parse()?,
            customer_id: DEFAULT_CUSTOMER.parse()?,
            pickup_address: format!("The depot of {delivery}"),
            dropoff_address: format!("The door of {delivery}"),
        };
        let post = self.http.post(&self.deliveries_url).json(&request).timeout(PROMPTLY);
        let response = post.send().await?;
        let (status, body) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "POST /deliveries gave {status}: {body}");
        self.wire.inspect_body("CreateDeliveryRes", &body);
        let created: CreateDeliveryRes = serde_json::from_str(&body)?;
        ensure!(created.delivery_id == request.delivery_id, "the response was {body}");
        Ok(request)
    }

    async fn expect_offer(
        &self,
        courier: &str,
        delivery: &CreateDeliveryReq,
        limit: Duration,
    ) -> Result<()> {
        let CreateDeliveryReq { delivery_id, pickup_address, dropoff_address, .. } =
            delivery.clone();
        let courier_id = courier.parse()?;
        let expected =
            OfferDeliveryNotify { courier_id, delivery_id, pickup_address, dropoff_address };
        let offer: OfferDeliveryNotify = self.courier(courier).wait_for(limit).await?;
        ensure!(offer == expected, "{courier} expected {expected:?}, and got {offer:?}");
        Ok(())
    }

    async fn decide(
        &self,
        courier: &str,
        delivery: &CreateDeliveryReq,
        accepted: bool,
    ) -> Result<()> {
        let decision = CourierDecisionMsg {
            delivery_id: delivery.delivery_id.clone(),
            courier_id: courier.parse()?,
            accepted,
            reason: (!accepted).then(|| "too far".to_owned()),
        };
        Ok(self.courier(courier).send(decision).await?)
    }

    /// Takes the next pushes whichever delivery they are for, so a stray one fails the check.
    async fn expect_statuses(
        &self,
        delivery: &CreateDeliveryReq,
        expected: &[Status],
    ) -> Result<()> {
        for (status, courier) in expected {
            let push: DeliveryStatusNotify = self.customer.wait_for(PROMPTLY).await?;
            let seen = (&push.delivery_id, push.status, push.courier_id.as_ref().map(Name::as_ref));
            ensure!(
                seen == (&delivery.delivery_id, *status, *courier) && push.occurred_at_unix_ms > 0,
                "expected {status:?} with courier {courier:?}, and got {push:?}"
            );
        }
        Ok(())
    }
}
