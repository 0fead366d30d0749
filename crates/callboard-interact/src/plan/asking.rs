//! The questions that an interaction puts to its ports.

use std::sync::Arc;

use callboard_contract::Token;
use callboard_contract::model::{Checkpoint, Members};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::InteractionPlan;
use crate::evaluator::{Candidate, Name};
use crate::limits::{MAX_BRANCHES, POLICY_CALLS};
use crate::ports::Port;
use crate::{Choice, Lookup, Origin, Question};

impl InteractionPlan {
    fn policy_at(&self, stage: Checkpoint) -> Option<&Port<Question, bool>> {
        let is_asked = self.model.authorize.as_ref().is_some_and(|it| it.at.contains(&stage));
        self.policy.as_ref().filter(|_| is_asked)
    }

    fn policies_at(&self, stage: Checkpoint) -> impl Iterator<Item = &Port<Question, bool>> {
        let own = match stage {
            Checkpoint::Dispatch => self.eligible.as_ref(),
            Checkpoint::Cancel => self.canceller.as_ref(),
            Checkpoint::Admission | Checkpoint::Result => None,
        };
        self.policy_at(stage).into_iter().chain(own)
    }

    pub fn asks_at(&self, stage: Checkpoint) -> bool {
        self.policies_at(stage).next().is_some()
    }

    async fn allows(
        &self,
        stage: Checkpoint,
        caller: Option<&str>,
        peer: Option<&str>,
        origin: &Arc<Origin>,
    ) -> Result<bool, String> {
        for policy in self.policies_at(stage) {
            let (caller, peer) = (caller.map(str::to_owned), peer.map(str::to_owned));
            // Boxed, so that a call which asks no policy does not carry room for one.
            let question = Question { stage, caller, peer, origin: Arc::clone(origin) };
            if !Box::pin(policy.call(question)).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) async fn admits_caller(&self, origin: &Arc<Origin>) -> Result<bool, String> {
        self.allows(Checkpoint::Admission, origin.caller.as_deref(), None, origin).await
    }

    pub async fn allows_peer(
        &self,
        stage: Checkpoint,
        peer: &str,
        origin: &Arc<Origin>,
    ) -> Result<bool, String> {
        self.allows(stage, origin.caller.as_deref(), Some(peer), origin).await
    }

    pub async fn may_cancel(
        &self,
        who: Option<&str>,
        origin: &Arc<Origin>,
    ) -> Result<bool, String> {
        let has_standing = self.canceller.is_some() || who == origin.caller.as_deref();
        Ok(has_standing && self.allows(Checkpoint::Cancel, who, None, origin).await?)
    }

    /// Lists the members, and keeps those who may take part and be sent a request.
    ///
    /// Both are asked now, so that an audience that is too small is known before anything is sent.
    pub async fn survey(&self, origin: &Arc<Origin>) -> Result<Vec<Candidate>, String> {
        let members = self.members(origin).await?;
        if !self.asks_at(Checkpoint::Admission) && !self.asks_at(Checkpoint::Dispatch) {
            return Ok(members);
        }
        let screened = stream::iter(members).map(|member| async move {
            let allows = |stage| self.allows_peer(stage, &member.peer, origin);
            let is_allowed = allows(Checkpoint::Admission).await?
                && (self.request.is_none() || allows(Checkpoint::Dispatch).await?);
            Ok::<_, String>(is_allowed.then_some(member))
        });
        let screened: Vec<_> = screened.buffered(POLICY_CALLS).try_collect().await?;
        Ok(screened.into_iter().flatten().collect())
    }

    async fn members(&self, origin: &Arc<Origin>) -> Result<Vec<Candidate>, String> {
        let online = |peer: &String| Candidate { peer: peer.as_str().into(), is_online: true };
        let given = |input| origin.inputs.get(input).ok_or(format!("`{input}` is missing"));
        let (input, is_scope) = match &self.model.audience.members {
            Members::Peers(peers) => return Ok(peers.iter().map(online).collect()),
            Members::Peer(input) => return Ok(vec![online(given(input)?)]),
            Members::Group { input, .. } => (input, false),
            Members::Scope { input, .. } => (input, true),
        };
        let resolver = self.resolver.as_ref().expect("a group or a scope has a resolver");
        let lookup = Lookup { name: given(input)?.clone(), is_scope, origin: Arc::clone(origin) };
        let members = Box::pin(resolver.call(lookup)).await?;
        if members.len() > MAX_BRANCHES {
            return Err(resolver.blame(format_args!("it lists more than {MAX_BRANCHES} members")));
        }
        let candidates = members.into_iter().map(|member| {
            self.check_peer(&member.peer).map_err(|why| resolver.blame(why))?;
            Ok(Candidate { peer: member.peer.into(), is_online: member.is_online })
        });
        candidates.collect()
    }

    pub(super) fn check_peer(&self, peer: &str) -> Result<(), String> {
        self.subjects().flat_map(|it| it.tokens()).try_for_each(|token| match token {
            Token::Parameter(name, domain) if name == "peer" && !domain.contains(peer) => {
                Err(format!("a peer is {domain}, and {:?} is not", crate::json::one_line(peer)))
            }
            _ => Ok(()),
        })
    }

    pub async fn select(&self, among: Vec<Name>, origin: Arc<Origin>) -> Result<Name, String> {
        let selector = self.selector.as_ref().ok_or("the contract no longer has a selector")?;
        let candidates = among.iter().map(ToString::to_string).collect();
        let chosen = selector.call(Choice { candidates, origin }).await?;
        let found = among.into_iter().find(|peer| **peer == chosen);
        found.ok_or_else(|| selector.blame(format_args!("{chosen:?} is not a candidate")))
    }

    pub async fn reduce(&self, results: Vec<Value>) -> Result<Value, String> {
        let reducer = self.reducer.as_ref().ok_or("the contract no longer has a reducer")?;
        let blame = |side, why| reducer.port.blame(format_args!("its {side} is invalid: {why}"));
        let fed = results.iter().try_for_each(|result| reducer.input.apply(result));
        fed.map_err(|why| blame("input", why))?;
        let value = reducer.port.call(results).await?;
        reducer.output.apply(&value).map_err(|why| blame("output", why))?;
        Ok(value)
    }
}
