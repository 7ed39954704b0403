//! Applies a change of policy to what is already waiting, starting or running.

use std::sync::{Arc, atomic::Ordering};

use deskgate_api::{Mode, OWNER, Result, bail};
use deskgate_platform::end_marked;

use crate::{action::Action, core::Core, queue};

impl Core {
    pub fn enforce(self: &Arc<Self>) {
        // Jobs come first, since the queue may be held by an edit.
        self.actions.all().iter().for_each(|action| self.cancel_if_barred(action));
        if self.config().settings.paused {
            end_marked(&self.mark_prefix());
        }
        queue::review(self);
        self.review_sessions();
    }

    pub fn cancel_if_barred(&self, action: &Action) {
        action.live_job().filter(|_| self.may_run(action).is_err()).inspect(|job| job.cancel());
    }

    /// Whether a command that was allowed may still start or go on.
    pub fn may_run(&self, action: &Action) -> Result<()> {
        self.may_go_on(action)?;
        if action.client_id == OWNER {
            return Ok(());
        }
        let caller = self.caller(action)?;
        let is_full = caller.project().is_some_and(|project| project.mode == Mode::Full);
        if !deskgate_policy::may_run(caller.standing(self.now()))
            || action.is_by_full_mode() && !is_full
        {
            bail!(
                Refused,
                "The owner changed what may run here, so it did not start. Call it again."
            );
        }
        Ok(())
    }

    /// Whether long work may take its next step.
    pub fn may_go_on(&self, action: &Action) -> Result<()> {
        if action.is_cancelled() {
            bail!(Cancelled, "It was cancelled before it got this far.");
        }
        if self.config().settings.paused || self.stopping.load(Ordering::Relaxed) {
            bail!(Refused, "The owner has paused or stopped Deskgate.");
        }
        Ok(())
    }
}
