//! What a request carries outside its body.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use fairlead_base::{Purpose, Sealer};
use fairlead_host::route::{Route, ServerRoute};
use futures_util::FutureExt;

use crate::parts;

/// A base path, then a path. A tenant's or server's name is safe in a URL and a header.
pub fn routes(input: &str) {
    let [base, path] = parts(input);
    if let Some(Route::Server(ServerRoute { names: Some(names), .. })) = Route::parse(path, base) {
        for name in [names.tenant, names.server] {
            assert!(!matches!(&*name, "" | "." | ".."), "{name}");
            assert!(
                name.bytes().all(|byte| byte.is_ascii_graphic() && !br#"/\%?#""#.contains(&byte)),
                "{name}"
            );
        }
    }
}

/// A forgery, then a text. A sealed text opens for its own caller and purpose, and nothing else does.
pub fn sealed(input: &str) {
    const CALLER: &[u8; 32] = &[1; 32];
    let [forgery, text] = parts(input);
    // The fuzzer learns the values that are compared below. Under a fixed key they would be no forgeries.
    let key = RandomState::new().hash_one(()).to_string();
    let sealer = Sealer::new(&key, Arc::new(|| Box::pin(async { Ok(vec!["previous".into()]) })));
    let open = |purpose, caller, value: &str| sealer.open(purpose, caller, value).now_or_never().unwrap();

    let value = sealer.seal(Purpose::Session, CALLER, text);
    assert_eq!(open(Purpose::Session, CALLER, &value).as_deref(), Some(text));
    assert_eq!(open(Purpose::Task, CALLER, &value), None);
    assert_eq!(open(Purpose::Session, &[2; 32], &value), None);

    let (head, tail) = value.split_at(text.len() % value.len());
    for forged in
        [forgery.into(), head.into(), [head, forgery, tail].concat(), [head, forgery, &tail[1..]].concat()]
    {
        assert!(forged == value || open(Purpose::Session, CALLER, &forged).is_none(), "{forged}");
    }
}
