//! The latest requests that reached a listener: the evidence that set-up and `connection-test` show.
//! It is held in memory only, so strangers cannot fill the disk with it.

use std::collections::VecDeque;

use deskgate_api::{Arrival, Millis, Route, shorten, visible_line};
use deskgate_gate::Entrance;
use deskgate_platform::now;
use parking_lot::Mutex;

const KEPT: usize = 200;

pub(crate) struct Traffic {
    entrance: Entrance,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    arrivals: VecDeque<Arrival>,
    last_request_at: Option<Millis>,
    last_client_request_at: Option<Millis>,
    announced_at: Millis,
}

impl Traffic {
    pub fn new(entrance: Entrance) -> Self {
        Self { entrance, state: Mutex::default() }
    }

    pub fn note(&self, route: Route, client: Option<String>, request: &str, status: Option<u16>) {
        let (at, mut state) = (now(), self.state.lock());
        if route == Route::Tunnel {
            state.last_request_at = Some(at);
            state.last_client_request_at =
                client.as_ref().map(|_| at).or(state.last_client_request_at);
        }
        let number = state.arrivals.back().map_or(1, |last| last.number + 1);
        if state.arrivals.len() == KEPT {
            state.arrivals.pop_front();
        }
        state.arrivals.push_back(Arrival {
            number,
            at,
            route,
            client,
            request: visible_line(&shorten(request, 100)),
            status,
        });
        if route == Route::Tunnel && (at - state.announced_at).abs() > 1000 {
            state.announced_at = at;
            self.entrance.note_traffic();
        }
    }

    pub fn after(&self, number: u64) -> Vec<Arrival> {
        self.state
            .lock()
            .arrivals
            .iter()
            .filter(|arrival| arrival.number > number)
            .cloned()
            .collect()
    }

    /// When the tunnel last brought anyone's request, and a known client's.
    pub fn last_seen(&self) -> (Option<Millis>, Option<Millis>) {
        let state = self.state.lock();
        (state.last_request_at, state.last_client_request_at)
    }
}
