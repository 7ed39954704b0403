//! Applies a change of policy to what is already waiting, starting or running.

use std::sync::{Arc, atomic::Ordering};

use deskgate_api::{Commands, Mode, OWNER, Project, Result, bail};
use deskgate_platform::end_marked;

use crate::{action::Action, core::Core, queue};

/// What a project lets commands do unasked. A job ends when the owner lowers it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Freedom {
    #[default]
    Confined,
    Unconfined,
    Full,
}

impl Freedom {
    pub fn of(project: Option<&Project>) -> Self {
        match project.map(|project| (project.mode, project.commands)) {
            Some((Mode::Full, _)) => Self::Full,
            Some((Mode::Project, Commands::Unconfined)) => Self::Unconfined,
            _ => Self::Confined,
        }
    }
}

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

    /// Stops what a revoked grant let begin. A grant that merely expires stops nothing.
    pub fn cancel_resting_on(&self, grant_id: &str) {
        for action in self.actions.all().iter().filter(|action| action.rests_on(grant_id)) {
            action.mark_cancelled();
            self.cancel_if_barred(action);
        }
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
        if !deskgate_policy::may_run(caller.standing(self.now()))
            || action.freedom() > Freedom::of(caller.project())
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
