//! Who a credential belongs to, before any tenant is considered.

use std::time::SystemTime;

use fairlead_config::access::{IamPrincipal, OPERATOR, Subject};

#[derive(Clone)]
pub(crate) struct Principal {
    pub(crate) name: String,
    /// Tells apart two holders of one name, where the source can.
    pub(crate) uid: String,
    /// Every name under which the file may list them.
    pub(crate) subjects: Vec<Subject>,
    pub(crate) standing: Standing,
    pub(crate) expiry: Option<SystemTime>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Has proved a name and no more.
    SignedIn,
    /// The file itself holds their token, which is membership enough where it names no members.
    InFile,
    /// Already admitted to the addressed server: by the cluster, or as the local operator.
    Admitted,
}

impl Principal {
    pub(super) fn new(owner: Subject, others: impl Iterator<Item = Subject>, standing: Standing) -> Self {
        let name = owner.to_string();
        Self {
            name,
            uid: String::new(),
            subjects: [owner].into_iter().chain(others).collect(),
            standing,
            expiry: None,
        }
    }

    /// Someone whom an issuer or a cluster vouches for. Every name is put under that source's.
    pub(super) fn from_source<'a>(
        source: &str,
        owner: fn(String) -> Subject,
        name: &str,
        groups: impl Iterator<Item = &'a str>,
        scopes: impl Iterator<Item = &'a str>,
    ) -> Self {
        let under_source = |name: &str| format!("{source}/{name}");
        let owner = owner(under_source(name));
        let everyone = matches!(owner, Subject::User(_)).then(|| Subject::Everyone(source.into()));
        let groups = groups.map(under_source).map(Subject::Group);
        let scopes = scopes.map(under_source).map(Subject::Scope);
        Self::new(owner, groups.chain(scopes).chain(everyone), Standing::SignedIn)
    }

    pub(crate) fn operator() -> Self {
        Self::new(Subject::User(OPERATOR.into()), [].into_iter(), Standing::Admitted)
    }

    /// Each session of a role is a caller of its own, and a member through the role.
    pub(super) fn iam(arn: &str) -> Self {
        Self {
            name: format!("iam:{arn}"),
            uid: String::new(),
            subjects: IamPrincipal::from_arn(arn).map(Subject::Iam).into_iter().collect(),
            standing: Standing::SignedIn,
            expiry: None,
        }
    }

    pub(crate) fn is_person(&self) -> bool {
        matches!(self.subjects.first(), Some(Subject::User(_)))
    }

    pub(crate) fn is_in_file(&self) -> bool {
        self.standing == Standing::InFile
    }

    pub(crate) fn needs_no_membership(&self) -> bool {
        self.standing == Standing::Admitted
    }
}

/// Whether a name from outside is fit to go into a log line and a header.
pub(super) fn is_sound_name(name: &str) -> bool {
    (1..=512).contains(&name.len()) && !name.contains(char::is_control) && name.trim() == name
}
