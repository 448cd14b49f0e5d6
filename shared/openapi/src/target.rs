//! Turns one operation into one template. The template compiler decides whether the result is possible.

use fairlead_template::{Api, Fault, Spec, Template};
use serde_json::Value;
use url::Url;

use crate::document::{Document, OperationEntry, decode, members};
use crate::model::{Location, Operation, Parameter, RequestBody, Requirement, Server};
use crate::security::{self, Credential};
use crate::{Reason, body, parameter, server};

pub(crate) struct Target {
    pub(crate) service: Service,
    pub(crate) description: String,
    /// Without what it inherits from `service`.
    pub(crate) template: Spec,
    pub(crate) narrowed: Vec<Reason>,
}

/// The settings that operations share, written once under `harpoon.apis`.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Service {
    origin: String,
    base_path: String,
    pub(crate) credentials: Vec<Credential>,
}

impl Target {
    pub(crate) fn new(
        document: &Document,
        entry: &OperationEntry,
        label: &str,
        origin: Option<&Url>,
    ) -> Result<Self, Reason> {
        let operation: Operation = document.read("the operation", entry.operation)?;
        let path_items = entry.path_items.iter().filter(|item| !item.is_null());
        let path_items: Vec<Operation> =
            path_items.map(|item| decode("its path item", item)).collect::<Result<_, _>>()?;
        let mut target = Self {
            service: Service::new(document, &operation, &path_items, origin)?,
            description: describe(label, &operation),
            template: Spec {
                version: 2,
                method: entry.method.clone(),
                // A fragment is never sent. Authors add one to give a path several operations of one method.
                path_template: entry.path.split('#').next().unwrap_or_default().to_owned(),
                ..Spec::default()
            },
            narrowed: Vec::new(),
        };
        if let Some(json) = preferred_reply(document, &entry.operation["responses"]) {
            target.template.headers.insert("Accept".into(), json);
        }
        let written =
            path_items.iter().rev().chain([&operation]).flat_map(|item| item.parameters.iter().flatten());
        let mut parameters = parameter::declared(document, written)?;
        parameters.retain(|parameter| !target.service.has_credential_at(parameter));
        for ignored in parameters.extract_if(.., |parameter| parameter.is_ignored()) {
            if ignored.required && !ignored.name.eq_ignore_ascii_case("content-type") {
                target.narrowed.push(format!(
                    "header parameter `{}` is ignored, as OpenAPI specifies; set it under `headers` if it is needed",
                    ignored.name
                ));
            }
        }
        target.add_parameters(document, &parameters)?;
        if let Some(body) = &operation.request_body {
            target.add_body(document, &document.read("the request body", body)?)?;
        }
        target.service.compile(&target.template)?.verify().map_err(|faults| explain(&faults))?;
        Ok(target)
    }

    /// Optional parameters are added one at a time, so that one that cannot be expressed is left out alone.
    fn add_parameters(&mut self, document: &Document, parameters: &[Parameter]) -> Result<(), Reason> {
        let name = |parameter: &Parameter| format!("{} parameter `{}`", parameter.location, parameter.name);
        for parameter in parameters.iter().filter(|parameter| parameter.required) {
            let narrowed = add(&mut self.template, document, parameter);
            self.narrowed.extend(narrowed.map_err(|reason| format!("{}: {reason}", name(parameter)))?);
        }
        self.service.compile(&self.template)?;
        for parameter in parameters.iter().filter(|parameter| !parameter.required) {
            let mut trial = self.template.clone();
            match add(&mut trial, document, parameter)
                .and_then(|narrowed| self.service.compile(&trial).and(Ok(narrowed)))
            {
                Ok(narrowed) => {
                    self.template = trial;
                    self.narrowed.extend(narrowed);
                }
                Err(reason) => {
                    self.narrowed.push(format!("optional {} is left out: {reason}", name(parameter)));
                }
            }
        }
        Ok(())
    }

    fn add_body(&mut self, document: &Document, body: &RequestBody) -> Result<(), Reason> {
        if self.template.method == "GET" && !body.required {
            self.narrowed.push("the optional body is left out: a GET template sends none".into());
        } else if !body.content.is_empty() {
            let spec = body::spec(document, body, &mut self.narrowed);
            self.template.body = Some(spec.map_err(|reason| format!("the request body: {reason}"))?);
        }
        Ok(())
    }
}

impl Service {
    fn new(
        document: &Document,
        operation: &Operation,
        path_items: &[Operation],
        origin: Option<&Url>,
    ) -> Result<Self, Reason> {
        let root = document.root();
        let servers: Option<Vec<Server>> = document.read("`servers`", &root["servers"])?;
        let security: Option<Vec<Requirement>> = document.read("`security`", &root["security"])?;
        let nearest = [operation]
            .into_iter()
            .chain(path_items)
            .map(|item| &item.servers)
            .find(|servers| !servers.is_empty());
        let address = server::base_url(nearest.or(servers.as_ref()).map_or(&[], Vec::as_slice), origin)?;
        let alternatives = operation.security.as_deref().or(security.as_deref()).unwrap_or_default();
        let credentials = security::credentials(document, alternatives)?;
        Ok(Self { origin: address.origin, base_path: address.base_path, credentials })
    }

    pub(crate) fn api(&self) -> Api<()> {
        let references = |location| {
            let placed = self.credentials.iter().filter(|credential| credential.location == location);
            placed
                .map(|credential| (credential.name.clone(), format!("env:{}", credential.variable)))
                .collect()
        };
        Api {
            origin: self.origin.clone(),
            base_path: self.base_path.clone(),
            headers: references(Location::Header),
            query: references(Location::Query),
            allowed_headers: Vec::new(),
            auth: None,
        }
    }

    /// Whether a credential goes where `parameter` would.
    fn has_credential_at(&self, parameter: &Parameter) -> bool {
        self.credentials
            .iter()
            .any(|credential| credential.has_credential_at(parameter.location, &parameter.name))
    }

    fn compile(&self, template: &Spec) -> Result<Template, Reason> {
        let (api, mut template) = (self.api(), template.clone());
        if let Some(key) = api.query.keys().find(|&key| template.query.contains_key(key)) {
            return Err(format!("a credential also uses the key `{key}`"));
        }
        template.inherit(&api);
        api.check().and_then(|()| Template::compile(&template)).map_err(|faults| explain(&faults))
    }
}

/// Adds a parameter, and returns how it was narrowed.
fn add(template: &mut Spec, document: &Document, parameter: &Parameter) -> Result<Vec<Reason>, Reason> {
    let inputs = parameter::inputs(document, parameter)?;
    inputs.iter().try_for_each(|input| input.add_to(template))?;
    Ok(inputs.into_iter().filter_map(|input| input.narrowed).collect())
}

fn explain(faults: &[Fault]) -> Reason {
    faults.iter().map(|fault| format!("{}: {}", fault.path, fault.rule)).collect::<Vec<_>>().join("; ")
}

/// The summary stands alone on the first line, where search gives it the most weight.
fn describe(label: &str, operation: &Operation) -> String {
    let texts = [&operation.summary, &operation.description].into_iter().flatten();
    let mut paragraphs: Vec<&str> = texts.map(|text| text.trim()).filter(|text| !text.is_empty()).collect();
    paragraphs.dedup();
    // Use the label, because callers must not see the path.
    let words = label.replace('_', " ");
    if paragraphs.is_empty() {
        paragraphs.push(&words);
    }
    if operation.deprecated {
        paragraphs.insert(1, "Deprecated.");
    }
    paragraphs.join("\n\n")
}

/// The JSON media type to ask for, where a success can also come in another.
fn preferred_reply(document: &Document, responses: &Value) -> Option<String> {
    let successes = members(responses).filter(|(status, _)| status.starts_with('2'));
    let offered = successes.filter_map(|(_, response)| document.resolve(response).ok());
    let (json, other): (Vec<_>, Vec<_>) = offered
        .flat_map(|response| members(&response["content"]))
        .map(|(name, _)| body::essence(name))
        .partition(|name| body::is_json(name));
    json.into_iter().next().filter(|_| !other.is_empty())
}
