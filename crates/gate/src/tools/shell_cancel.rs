//! `shell_cancel`

use deskgate_shell::Job;

use super::prelude::*;
use crate::queue;

/// End a job with all of its processes, or a plan, or withdraw a request that is still pending.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShellCancel {
    id: String,
}

impl Tool for ShellCancel {
    const SPEC: Spec = Spec {
        name: "shell_cancel",
        title: "Cancel a job",
        nature: Nature::Steers,
        set: ToolSet::Minimal,
    };
    type Work = String;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<String> {
        planner.own_action(&self.id)
    }

    fn execute(id: String, run: &Execution<'_>) -> Result<Outcome> {
        let action = run.own_action(&id)?;
        if queue::withdraw(run.core, &action)? {
            action.settle(run.core);
            return Ok(format!("Withdrew {}. Nothing ran.", action.id).into());
        }
        let job = action.live_job();
        action.mark_cancelled();
        let steps = run.core.actions.all().into_iter().filter(|step| step.fingerprint == action.id);
        for part in steps.chain([action.clone()]) {
            part.mark_cancelled();
            if let Some(job) = part.live_job() {
                job.cancel();
                tokio::runtime::Handle::current().block_on(job.wait_for(|progress| progress.gone));
            }
            // A daemon that the job left behind is known only by its mark.
            deskgate_platform::end_marked(&run.core.mark(&part.job_id()));
        }
        // What the client has read is left out, unless a page from there would miss the end.
        let told = action.told();
        let is_near = |job: &Job| job.progress().printed.saturating_sub(told) < 4096;
        let cursor = job.filter(|job| told > 0 && is_near(job)).map(|_| told);
        Ok(Outcome::Follow(action, cursor))
    }
}
