//! What a client may believe about its state in a provider. It knows nothing of how the gateway keeps sessions.
//!
//! State lives in the provider's session, so a call has the client's state exactly when it runs in the same
//! session as the call before.

/// What the reply to one call showed.
#[derive(Debug)]
pub(super) struct Seen {
    /// Where the call ran, if it succeeded.
    pub(super) session: Option<String>,
    /// Whether the reply said that earlier state may be gone.
    pub(super) warned: bool,
}

/// The session in which a client has state that it relies on.
#[derive(Debug, Default)]
pub(super) struct Belief(Option<String>);

impl Belief {
    /// Takes the replies to calls that were made at the same time, so a warning in one covers them all.
    /// Fails if the state changed without a warning.
    pub(super) fn update(&mut self, replies: &[Seen]) -> Result<(), String> {
        let mut sessions = replies.iter().map(|reply| &reply.session);
        if replies.iter().any(|reply| reply.warned) {
            // Unless they all agree, some may have run before the loss.
            let first = sessions.next().and_then(Option::as_ref);
            self.0 = first.filter(|first| sessions.all(|other| other.as_ref() == Some(first))).cloned();
            return Ok(());
        }
        for session in sessions.flatten() {
            let believed = self.0.get_or_insert_with(|| session.clone());
            if believed != session {
                return Err(format!(
                    "its state is in {believed}, but a call ran in {session} with no warning"
                ));
            }
        }
        Ok(())
    }

    /// For a reply that never arrived, and may have held a warning.
    pub(super) fn forget(&mut self) {
        self.0 = None;
    }
}

#[test]
fn state_may_move_only_with_a_warning() {
    // Each round is its replies: a session's letter or `-` for a failure, then `!` for a warning.
    let holds = |rounds: &[&str]| {
        let seen = |reply: &str| Seen {
            session: (!reply.starts_with('-')).then(|| reply[..1].into()),
            warned: reply.ends_with('!'),
        };
        let mut belief = Belief::default();
        rounds.iter().all(|round| belief.update(&round.split(' ').map(seen).collect::<Vec<_>>()).is_ok())
    };
    for rounds in [&["a", "-", "a a"][..], &["a", "b!", "b"], &["a", "-!", "b"], &["a", "a b!", "b"]] {
        assert!(holds(rounds), "{rounds:?}");
    }
    for rounds in [&["a", "b"][..], &["a", "-", "b"], &["a b"], &["a", "b!", "a"], &["a", "b! b", "c"]] {
        assert!(!holds(rounds), "{rounds:?}");
    }
}
