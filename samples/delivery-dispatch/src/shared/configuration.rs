//! The roles, kinds, channels, limits and options.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use callboard::prelude::*;

use super::contracts::{
    AdmitDeliveryReq, AssignDeliveryMsg, CourierDecisionMsg, CourierUnavailableMsg,
    DeliveryStatusChangedReq, DeliveryStatusUpdatedMsg, FlushReq, FollowDeliveryReq, InvalidName,
    Name, OfferDeliveryMsg, OfferDeliveryResultMsg,
};

/// One actor for each courier.
#[kind(
    name = "deliverydispatch.courier",
    accepts(OfferDeliveryMsg, CourierDecisionMsg),
    rejection = InvalidName
)]
pub struct Courier;

/// One actor for each customer.
#[kind(name = "deliverydispatch.customer", accepts(DeliveryStatusUpdatedMsg, Call<FlushReq>, Call<FollowDeliveryReq>))]
pub struct Customer;

/// One actor for each delivery: its only owner, however many Dispatch nodes run.
#[kind(
    name = "deliverydispatch.delivery",
    accepts(Call<AdmitDeliveryReq>, OfferDeliveryResultMsg, CourierUnavailableMsg),
    input = AssignDeliveryMsg
)]
pub struct Delivery;

/// Gives a new delivery its owner.
#[channel(
    name = "deliverydispatch.dispatch", accepts(Call<AdmitDeliveryReq>)
)]
pub struct Dispatch;

/// Records statuses and passes them to customers.
#[channel(name = "deliverydispatch.tracking", accepts(Call<DeliveryStatusChangedReq>))]
pub struct Tracking;

/// How long anything is remembered once nothing more is expected to happen to it.
pub const RETENTION: Duration = Duration::from_secs(10 * 60);
/// How long Dispatch tries to reach Tracking before a delivery is dropped. Tracking tries half as long
/// to reach a customer.
pub const RETRY_FOR: Duration = Duration::from_secs(5 * 60);
/// The pause between two tries.
pub const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// The most offers that a courier holds, and the most deliveries that a customer follows.
pub const MAX_PER_ACTOR: usize = 100_000;
/// How many calls a channel's server works on at once.
pub const CALLS_AT_ONCE: u32 = 1024;
/// The largest body of an HTTP request.
pub const MAX_BODY: usize = 64 * 1024;
/// The customer of a connection that names none.
pub const DEFAULT_CUSTOMER: &str = "customer-1";

/// The six nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeName {
    /// Records statuses.
    Tracking,
    /// Takes customers' connections, and hosts their actors.
    CustomerGateway,
    /// Takes couriers' connections.
    CourierSession,
    /// Hosts couriers' actors.
    CourierNode1,
    /// Hosts couriers' actors.
    CourierNode2,
    /// Takes deliveries over HTTP, and hosts their owners.
    Dispatch,
}

impl NodeName {
    /// In the order in which they start.
    pub const ALL: [NodeName; 6] = [
        NodeName::Tracking,
        NodeName::CustomerGateway,
        NodeName::CourierSession,
        NodeName::CourierNode1,
        NodeName::CourierNode2,
        NodeName::Dispatch,
    ];
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            NodeName::Tracking => "tracking",
            NodeName::CustomerGateway => "customer-gateway",
            NodeName::CourierSession => "courier-session",
            NodeName::CourierNode1 => "courier-node-1",
            NodeName::CourierNode2 => "courier-node-2",
            NodeName::Dispatch => "dispatch",
        })
    }
}

/// What every node is told.
#[derive(Clone, Debug, clap::Args)]
pub struct ServerOptions {
    /// Where to take `POST /deliveries`. Port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7400", value_parser = address)]
    pub http: SocketAddr,
    /// Where couriers connect
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7401", value_parser = address)]
    pub courier: SocketAddr,
    /// Where customers connect
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7402", value_parser = address)]
    pub customer: SocketAddr,
    /// Where to serve /healthz, /readyz and /metrics, which Dispatch also has beside its API
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub monitor: Option<SocketAddr>,
    /// How long a courier has to answer an offer
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = deadline)]
    pub offer_deadline: Duration,
    /// The candidates for every delivery, in order
    #[arg(long, value_name = "ID,...", default_value = DEFAULT_COURIERS, value_parser = candidates)]
    pub couriers: Candidates,
    /// Let in browser pages from this origin. It can be given more than once
    #[arg(long = "allow-origin", value_name = "ORIGIN")]
    pub origins: Vec<String>,
    /// The directory for statuses.jsonl and attempts.jsonl [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    pub evidence: Option<PathBuf>,
}

const DEFAULT_COURIERS: &str = "courier-a,courier-b";

/// Couriers in the order in which they are tried. There is at least one, and none is there twice.
pub type Candidates = std::sync::Arc<[Name]>;

impl ServerOptions {
    /// The defaults, but on any free loopback ports.
    pub fn on_free_ports() -> Self {
        let free = (Ipv4Addr::LOCALHOST, 0).into();
        ServerOptions {
            http: free,
            courier: free,
            customer: free,
            monitor: None,
            offer_deadline: Duration::from_secs(30),
            couriers: candidates(DEFAULT_COURIERS).expect("the default is valid"),
            origins: Vec::new(),
            evidence: None,
        }
    }

    /// The rule for a browser's `Origin`.
    pub fn origin_rule(&self) -> impl Fn(&str) -> bool + use<> {
        let allowed = self.origins.clone();
        move |origin| allowed.iter().any(|it| it.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    /// How long an offer or a subscription is kept with no news: past the next deadline, and more.
    pub fn idle_time(&self) -> Duration {
        self.offer_deadline.saturating_add(RETENTION)
    }
}

fn address(text: &str) -> io::Result<SocketAddr> {
    let first = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    first.ok_or_else(|| io::Error::other("expected a host and a port, such as 127.0.0.1:7400"))
}

fn deadline(text: &str) -> anyhow::Result<Duration> {
    let deadline = humantime::parse_duration(text)?;
    anyhow::ensure!(!deadline.is_zero(), "a courier needs some time to answer");
    Ok(deadline)
}

fn candidates(text: &str) -> anyhow::Result<Candidates> {
    let mut candidates = Vec::new();
    for name in text.split(',') {
        let name: Name = name.trim().parse()?;
        anyhow::ensure!(!candidates.contains(&name), "{name} is listed twice");
        candidates.push(name);
    }
    Ok(candidates.into())
}

/// Where the three listeners are.
#[derive(Clone, Debug, Default)]
pub struct Urls {
    /// Dispatch's HTTP API.
    pub http: String,
    /// The couriers' stream.
    pub courier: String,
    /// The customers' stream.
    pub customer: String,
}
