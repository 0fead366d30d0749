use std::fmt;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Event, HeaderMap, HeaderName, ServerAddr, StatusCode};
use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Bus, BusError, BusMessage, check_filter};
use crate::ConnectError;
use crate::connect::{bad_url, file_in, variable, variable_pair};

/// A server that has stopped answering is left after three of these.
const PING: Duration = Duration::from_secs(2);
/// Short, because on JetStream a lease runs down while the connection does.
const LONGEST_RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// A bus on Core NATS. It reconnects for as long as it lives. Clones share one connection.
#[derive(Clone)]
pub struct NatsBus {
    client: Client,
    /// Hosts and ports, with no credentials.
    servers: String,
}

impl NatsBus {
    /// Connects to a `nats://` or `tls://` URL, or to any of several joined by commas.
    ///
    /// The URL may hold `user:password@` or `token@`. The environment may hold what the `nats`
    /// command reads: `NATS_USER` and `NATS_PASSWORD`, `NATS_TOKEN`, and the paths `NATS_CREDS`,
    /// `NATS_NKEY`, `NATS_CA`, `NATS_CERT` and `NATS_KEY`.
    pub async fn connect(url: &str) -> Result<Self, ConnectError> {
        Self::connect_with(url, options_from_environment()?).await
    }

    /// Connects with `options` in place of the environment. Reconnection and logging are set here.
    pub async fn connect_with(
        url: &str,
        mut options: ConnectOptions,
    ) -> Result<Self, ConnectError> {
        let mut addresses = Vec::new();
        for url in url.split(',').map(str::trim) {
            let invalid = || bad_url("the NATS URL", "nats://user:password@host:4222");
            let mut url = parse(url).ok_or_else(invalid)?;
            options = take_credentials(&mut url, options);
            addresses.push(ServerAddr::from_url(url).map_err(|_| invalid())?);
        }
        let hosts: Vec<_> =
            addresses.iter().map(|it| format!("{}:{}", it.host(), it.port())).collect();
        let servers = format!("NATS at {}", hosts.join(", "));
        let pause = |attempt: usize| {
            Duration::from_millis(10 * attempt as u64).min(LONGEST_RECONNECT_PAUSE)
        };
        let options =
            options.ping_interval(PING).reconnect_delay_callback(pause).event_callback(log);
        let client = options.connect(addresses).await;
        Ok(NatsBus {
            client: client.map_err(|error| ConnectError::unreachable(&servers, error))?,
            servers,
        })
    }

    /// The connection, for the application's own use of NATS.
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub(crate) fn servers(&self) -> &str {
        &self.servers
    }

    /// The client would queue a message while it is disconnected, and send it however late.
    pub(crate) fn check_connected(&self) -> Result<(), BusError> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            State::Pending | State::Disconnected => Err(unavailable("not connected")),
        }
    }
}

#[async_trait]
impl Bus for NatsBus {
    fn max_payload(&self) -> usize {
        self.client.max_payload()
    }

    async fn publish(&self, message: BusMessage) -> Result<(), BusError> {
        message.check(self.max_payload())?;
        self.check_connected()?;
        let BusMessage { subject, reply, headers, payload, .. } = message;
        let headers = header_map(headers)?;
        let published = match reply {
            Some(reply) => {
                self.client.publish_with_reply_and_headers(subject, reply, headers, payload).await
            }
            None => self.client.publish_with_headers(subject, headers, payload).await,
        };
        published.map_err(unavailable)
    }

    async fn subscribe(&self, filter: &str) -> Result<BoxStream<'static, BusMessage>, BusError> {
        check_filter(filter)?;
        let messages = self.client.subscribe(filter.to_owned()).await.map_err(unavailable)?;
        Ok(Box::pin(messages.map(|message| {
            let each = message.headers.iter().flat_map(HeaderMap::iter);
            let mut headers: Vec<_> = each
                .flat_map(|(name, values)| {
                    values.iter().map(move |it| (name.to_string(), it.to_string()))
                })
                .collect();
            headers.sort_by(|a, b| a.0.cmp(&b.0));
            BusMessage {
                subject: message.subject.into_string(),
                reply: message.reply.map(|reply| reply.into_string()),
                headers,
                payload: message.payload,
                no_responders: message.status == Some(StatusCode::NO_RESPONDERS),
            }
        })))
    }

    fn connection(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    async fn flush(&self) {
        let _ = self.client.flush().await;
    }
}

impl fmt::Debug for NatsBus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.servers)
    }
}

fn unavailable(why: impl fmt::Display) -> BusError {
    BusError::Unavailable(why.to_string())
}

fn header_map(headers: Vec<(String, String)>) -> Result<HeaderMap, BusError> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        map.append(name.parse::<HeaderName>().map_err(|_| BusError::InvalidHeader(name))?, value);
    }
    Ok(map)
}

/// An unencoded `/`, `?` or `#` in a password would make the rest of it pass for a host or a path.
fn parse(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "nats://" };
    let url = Url::parse(&format!("{scheme}{text}")).ok()?;
    let is_bare =
        matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
    (is_bare && url.has_host()).then_some(url)
}

/// The client ignores credentials in a URL, and logs the URL.
fn take_credentials(url: &mut Url, options: ConnectOptions) -> ConnectOptions {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let options = match (url.username(), url.password()) {
        ("", None) => options,
        (token, None) => options.token(decode(token)),
        (user, Some(password)) => options.user_and_password(decode(user), decode(password)),
    };
    let _ = (url.set_username(""), url.set_password(None));
    options
}

fn options_from_environment() -> Result<ConnectOptions, ConnectError> {
    let text_in =
        |name| Ok(file_in(name)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    let mut options = ConnectOptions::new().name("callboard");
    if let Some((user, password)) = variable_pair(["NATS_USER", "NATS_PASSWORD"])? {
        options = options.user_and_password(user, password);
    }
    if let Some(token) = variable("NATS_TOKEN") {
        options = options.token(token);
    }
    if let Some(credentials) = text_in("NATS_CREDS")? {
        let invalid = |_| ConnectError::setting("NATS_CREDS", "its file has no user JWT and seed");
        options = options.credentials(&credentials).map_err(invalid)?;
    }
    if let Some(seed) = text_in("NATS_NKEY")? {
        options = options.nkey(seed.trim().to_owned());
    }
    if let Some(authority) = variable("NATS_CA") {
        options = options.add_root_certificates(authority.into()).require_tls(true);
    }
    if let Some((certificate, key)) = variable_pair(["NATS_CERT", "NATS_KEY"])? {
        options = options.add_client_certificate(certificate.into(), key.into()).require_tls(true);
    }
    Ok(options)
}

/// A denied subject shows only here, because NATS refuses it after the call has returned.
async fn log(event: Event) {
    match event {
        Event::Disconnected | Event::SlowConsumer(_) | Event::ServerError(_) => {
            tracing::warn!(%event, "NATS");
        }
        _ => tracing::debug!(%event, "NATS"),
    }
}
