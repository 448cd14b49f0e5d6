//! An operation's parameters as the inputs of a template.

use fairlead_template::{Kind, ParameterSpec, Spec, Style, limits};
use indexmap::IndexMap;
use serde_json::Value;

use crate::document::Document;
use crate::model::{Location, Parameter};
use crate::value::FlatSchema;
use crate::{Reason, schema};

/// One value that a caller gives, and where it goes.
pub(crate) struct Input {
    location: Location,
    /// The placeholder, query key or header name.
    key: String,
    /// What the style puts before a path value.
    prefix: String,
    spec: ParameterSpec,
    pub(crate) narrowed: Option<Reason>,
}

/// The parameters in effect: an operation's own replace those of its path. Path parameters come first, so that they
/// keep their names when another parameter has the same one.
pub(crate) fn declared<'a>(
    document: &'a Document,
    written: impl Iterator<Item = &'a Value>,
) -> Result<Vec<Parameter>, Reason> {
    let mut parameters = IndexMap::new();
    for value in written {
        let mut parameter: Parameter = document.read("a parameter", value)?;
        parameter.required |= parameter.location == Location::Path;
        let mut name = parameter.name.clone();
        if parameter.location == Location::Header {
            name.make_ascii_lowercase();
        }
        parameters.insert((parameter.location, name), parameter);
    }
    parameters.sort_by_cached_key(|&(location, _), _| location);
    Ok(parameters.into_values().collect())
}

/// One input, or one for each property of an object in the query.
pub(crate) fn inputs(document: &Document, parameter: &Parameter) -> Result<Vec<Input>, Reason> {
    if parameter.location == Location::Cookie {
        return Err("templates send no cookies".into());
    }
    let written = parameter.schema.as_ref().ok_or("it has `content` or nothing in place of a `schema`")?;
    let schema = schema::standalone(document, written)?;
    let value = FlatSchema::new(&schema)?;
    let default_style = if parameter.location == Location::Query { "form" } else { "simple" };
    let style = parameter.style.as_deref().unwrap_or(default_style);
    let explode = parameter.explode.unwrap_or(style == "form");
    if value.is_object() {
        return properties(parameter, &value, style, explode);
    }
    let mut input =
        Input::new(parameter.location, &parameter.name, &value, parameter.description.as_deref())?;
    input.spec.required = parameter.required;
    input.spec.allow_slash = parameter.holds_slashes
        && parameter.location == Location::Path
        && input.spec.kind == Some(Kind::String);
    let is_array = input.spec.kind == Some(Kind::Array);
    match (parameter.location, style) {
        (Location::Path | Location::Header, "simple") => {}
        (Location::Path, "label") if !(is_array && explode) => input.prefix = ".".into(),
        (Location::Path, "matrix") if !(is_array && explode) => {
            input.prefix = format!(";{}=", parameter.name);
        }
        (Location::Query, "form" | "spaceDelimited" | "pipeDelimited") if explode || !is_array => {}
        (Location::Query, "form") => input.spec.style = Some(Style::Comma),
        (Location::Query, "spaceDelimited") => input.spec.style = Some(Style::Space),
        (Location::Query, "pipeDelimited") => input.spec.style = Some(Style::Pipe),
        _ => return Err(format!("templates cannot write it in style {style} with explode {explode}")),
    }
    Ok(vec![input])
}

fn properties(
    parameter: &Parameter,
    object: &FlatSchema,
    style: &str,
    explode: bool,
) -> Result<Vec<Input>, Reason> {
    let key = |name: &str| match (parameter.location, style, explode) {
        (Location::Query, "deepObject", _) => Ok(format!("{}[{name}]", parameter.name)),
        (Location::Query, "form", true) => Ok(name.to_owned()),
        _ => Err(format!("templates cannot write an object in style {style} with explode {explode}")),
    };
    let mut inputs = Vec::new();
    for (name, value) in object.properties() {
        let key = key(name)?;
        let input = value.and_then(|value| Input::new(Location::Query, &key, &value, None));
        let mut input = input.map_err(|reason| format!("in its property `{name}`, {reason}"))?;
        input.spec.required = object.requires(name);
        if input.spec.required && !parameter.required {
            return Err(format!("`{name}` is required only together with its other properties"));
        }
        inputs.push(input);
    }
    let first = inputs.first_mut().ok_or("it is an object whose keys are not listed")?;
    if object.is_narrowed() {
        first.narrowed = Some(format!("query parameter `{}` takes only one of its forms", parameter.name));
    }
    Ok(inputs)
}

impl Input {
    fn new(
        location: Location,
        key: &str,
        value: &FlatSchema,
        description: Option<&str>,
    ) -> Result<Self, Reason> {
        let mut spec = value.spec()?;
        let description = description.or(value.description()).map(|text| text.trim().to_owned());
        spec.description = description.into_iter().chain(value.hints()).collect::<Vec<_>>().join(" ");
        spec.description.truncate(spec.description.floor_char_boundary(limits::V2.description_bytes));
        let narrowed =
            value.is_narrowed().then(|| format!("{location} parameter `{key}` takes only one of its forms"));
        Ok(Self { location, key: key.to_owned(), prefix: String::new(), spec, narrowed })
    }

    /// Declares the input under a name that is still free, and puts its placeholder in place.
    pub(crate) fn add_to(&self, template: &mut Spec) -> Result<(), Reason> {
        let name = self.free_name(template);
        let placeholder = format!("{{{name}}}");
        let replaced = match self.location {
            Location::Path => {
                let written = format!("{{{}}}", self.key);
                if !template.path_template.contains(&written) {
                    return Err("the path has no place for it".into());
                }
                let filled = format!("{}{placeholder}", self.prefix);
                template.path_template = template.path_template.replace(&written, &filled);
                None
            }
            Location::Query => template.query.insert(self.key.clone(), placeholder),
            Location::Header | Location::Cookie => template.headers.insert(self.key.clone(), placeholder),
        };
        template.parameters.insert(name, self.spec.clone());
        replaced.map_or(Ok(()), |_| Err(format!("another parameter also uses the key `{}`", self.key)))
    }

    fn free_name(&self, template: &Spec) -> String {
        let words = self.key.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c));
        let mut base = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        if !base.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            base.insert(0, '_');
        }
        let is_taken = |name: &str| {
            name == "body"
                || template.parameters.contains_key(name)
                || name != self.key && template.path_template.contains(&format!("{{{name}}}"))
        };
        let (mut name, mut attempt) = (base.clone(), 1);
        while is_taken(&name) {
            let number = if attempt > 1 { attempt.to_string() } else { String::new() };
            name = format!("{base}_{}{number}", self.location);
            attempt += 1;
        }
        name
    }
}
