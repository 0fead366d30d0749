//! Which status may follow which.

use crate::shared::contracts::DeliveryStatus;

/// Whether a delivery that was last seen at `last` can now be at `next`.
///
/// Steps may be missing in between, because another Tracking node may have recorded them.
pub fn may_follow(last: DeliveryStatus, next: DeliveryStatus) -> bool {
    use DeliveryStatus::{Accepted, Assigned, Created, Failed, Reassigned};
    match next {
        Created => false,
        // Dispatch has forgotten the id, and it has been used again.
        Assigned => true,
        Reassigned | Failed => last < Accepted,
        _ => last < next && !last.is_terminal(),
    }
}

#[cfg(test)]
mod tests {
    use DeliveryStatus::*;

    use super::*;

    #[test]
    fn a_delivery_never_goes_back_or_on_from_its_end() {
        let all = [Reassigned, Accepted, PickedUp, Delivered, Failed];
        let after =
            |last| all.into_iter().filter(|next| may_follow(last, *next)).collect::<Vec<_>>();
        assert_eq!(after(Reassigned), all);
        assert_eq!(after(Accepted), [PickedUp, Delivered]);
        assert_eq!([after(Delivered), after(Failed)], [[], []]);
    }
}
