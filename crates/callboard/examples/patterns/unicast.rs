//! One named peer. Its first attempt fails, and the contract has it tried again.

use callboard::interact::{Interact, Job, JobError, Outcome};

use crate::{Answer, Demo, Order, Result, order};

pub async fn run() -> Result<Outcome> {
    let Demo { contract, broker, coordinator } = Demo::new().await?;
    let price = async |job: Job<Order>| match job.attempt {
        1 => Err(JobError::transient("the price list is loading")),
        _ => Ok(Answer { amount: 7 }),
    };
    let _ana = broker.peer(&contract, "ana").serve("unicast", price).await?;

    let call = Interact::new("unicast").input("to", "ana").payload(order("tea"));
    let outcome = coordinator.run(call).await?;
    let typed = outcome.typed::<Answer, Answer>()?;
    assert_eq!((typed.value, typed.branches[0].attempt), (Some(Answer { amount: 7 }), 2));
    Ok(outcome)
}
