//! Tokens and sign-ins over time, on a clock that the test moves.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use deskgate_api::{DAY, HOUR, MINUTE, Millis, OwnerRequest, Scope, Terms};
use deskgate_gate::{ConsentRequest, ConsentState, Door, Entrance, Issued, Owner, Redemption};
use deskgate_platform::DataDir;

const RESOURCE: &str = "https://desk.example/mcp";

struct World {
    owner: Owner,
    entrance: Entrance,
    clock: Arc<AtomicI64>,
    _folder: tempfile::TempDir,
}

fn request(name: &str) -> ConsentRequest {
    ConsentRequest {
        oauth_id: format!("id of {name}"),
        name: name.into(),
        redirect_uri: "https://app.example/back".into(),
        returns_to: "app.example".into(),
        challenge: "challenge".into(),
        resource: RESOURCE.into(),
        scopes: vec![Scope::Read],
    }
}

impl World {
    fn new() -> Self {
        let (folder, clock) =
            (tempfile::tempdir().expect("a folder"), Arc::new(AtomicI64::new(DAY)));
        let now = clock.clone();
        let data = DataDir::open(folder.path()).expect("a data folder");
        let owner =
            Owner::open_with_clock(data, move || now.load(Ordering::Relaxed)).expect("a database");
        let entrance = owner.serve(&tokio::runtime::Handle::current(), || {});
        Self { owner, entrance, clock, _folder: folder }
    }

    fn wait(&self, time: Millis) {
        self.clock.fetch_add(time, Ordering::Relaxed);
    }

    fn start(&self) -> (String, String) {
        match self.entrance.consent(request("app"), None) {
            ConsentState::Waiting { code, ticket } => (code, ticket),
            other => panic!("{other:?}"),
        }
    }

    fn allow(&self, code: String) -> bool {
        self.owner
            .handle(OwnerRequest::DecideConsent { code, terms: Some(Terms::default()) })
            .is_ok()
    }

    fn sign_in(&self) -> Issued {
        let (code, ticket) = self.start();
        assert!(self.allow(code));
        let ConsentState::Granted { authorization_code } =
            &self.entrance.consent(request("app"), Some(ticket))
        else {
            panic!("not granted")
        };
        let given = Redemption {
            authorization_code,
            oauth_id: "id of app",
            redirect_uri: None,
            challenge: "challenge",
            resource: RESOURCE,
        };
        self.entrance.redeem(&given).expect("tokens")
    }

    fn refresh(&self, issued: &Issued) -> Option<Issued> {
        self.entrance.refresh(&issued.refresh_token, None, RESOURCE).ok()
    }

    fn admits(&self, issued: &Issued) -> bool {
        self.entrance
            .by_token(&issued.access_token, Door::Tunnel { resource: Some(RESOURCE) })
            .is_some()
    }
}

#[tokio::test]
async fn access_ends_after_an_hour_and_a_client_never_does() {
    let world = World::new();
    let issued = world.sign_in();
    world.wait(HOUR - 1);
    assert!(world.admits(&issued));
    world.wait(1);
    assert!(!world.admits(&issued));
    world.wait(400 * DAY);
    assert!(world.admits(&world.refresh(&issued).unwrap()));
    assert!(world.admits(&world.sign_in()));
    assert_eq!(world.owner.clients().len(), 1);
}

#[tokio::test]
async fn a_lost_reply_is_forgiven_however_late() {
    let world = World::new();
    let first = world.sign_in();
    world.refresh(&first).unwrap();
    world.wait(DAY);
    assert!(world.admits(&world.refresh(&first).unwrap()));
}

#[tokio::test]
async fn reuse_after_the_reply_arrived_ends_the_session() {
    let world = World::new();
    let (first, other_session) = (world.sign_in(), world.sign_in());
    let second = world.refresh(&first).unwrap();
    assert!(world.admits(&second));
    assert!(world.refresh(&first).is_some(), "a racing worker is let through");
    world.wait(MINUTE);
    assert!(world.refresh(&first).is_none());
    assert!(!world.admits(&second) && world.refresh(&second).is_none());
    assert!(world.admits(&other_session));
}

#[tokio::test]
async fn a_long_session_keeps_working() {
    let world = World::new();
    let last = (0..200).fold(world.sign_in(), |issued, _| {
        world.wait(HOUR);
        world.refresh(&issued).unwrap()
    });
    assert!(world.admits(&last));
}

#[tokio::test]
async fn a_sign_in_expires() {
    let world = World::new();
    let (code, ticket) = world.start();
    world.wait(10 * MINUTE);
    assert!(!world.allow(code));
    assert_eq!(world.entrance.consent(request("app"), Some(ticket)), ConsentState::Expired);
}

#[tokio::test]
async fn a_flood_of_sign_ins_shows_few_and_locks_nobody_out() {
    let world = World::new();
    let (code, ticket) = world.start();
    (0..2000).for_each(|number| _ = world.entrance.consent(request(&number.to_string()), None));
    assert_eq!(world.owner.handle(OwnerRequest::Consents).unwrap().as_array().unwrap().len(), 3);
    let again = world.entrance.consent(request("app"), Some(ticket.clone()));
    assert_eq!(again, ConsentState::Waiting { code: code.clone(), ticket });
    assert!(world.allow(code.to_lowercase()));
}

#[tokio::test]
async fn a_second_sign_in_shows_the_scopes_that_it_does_not_ask_for_and_can_end_them() {
    let world = World::new();
    let sign_in = |scopes: Option<Vec<Scope>>| {
        let (code, _) = world.start();
        let shown = world.owner.handle(OwnerRequest::FindConsent { code: code.clone() }).unwrap();
        let terms = Some(Terms { scopes, ..Terms::default() });
        world.owner.handle(OwnerRequest::DecideConsent { code, terms }).unwrap();
        (shown["kept_scopes"].to_string(), world.owner.clients()[0].scopes.clone())
    };
    let (both, kept) = (vec![Scope::Read, Scope::Commands], r#"["commands"]"#.to_owned());
    assert_eq!(sign_in(Some(both.clone())), ("[]".into(), both.clone()));
    assert_eq!(sign_in(None), (kept.clone(), both));
    assert_eq!(sign_in(Some(vec![Scope::Read])), (kept, vec![Scope::Read]));
}
