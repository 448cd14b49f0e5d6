//! The shape that clients require of a listed item. A strict client refuses a whole list over one bad item.

use fairlead_json::{Json, Object};
use fairlead_tools::Section;

use self::Shape::{Flag, List, Map, Number, OneOf, Record, Schema, Text};

enum Shape {
    Text,
    Flag,
    Number,
    /// Any JSON Schema.
    Schema,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static Shape),
    /// An object's known members, and those of them that it must have. Others may be anything.
    Record(Members, &'static [&'static str]),
}

type Members = &'static [(&'static str, Shape)];

const COMMON: Members = &[
    ("name", Text),
    ("title", Text),
    ("description", Text),
    ("_meta", Record(&[], &[])),
    (
        "icons",
        List(&Record(
            &[
                ("src", Text),
                ("mimeType", Text),
                ("sizes", List(&Text)),
                ("theme", OneOf(&["light", "dark"])),
            ],
            &["src"],
        )),
    ),
];

const TOOL: Members = &[
    (
        "inputSchema",
        Record(
            &[("type", OneOf(&["object"])), ("properties", Map(&Schema)), ("required", List(&Text))],
            &["type"],
        ),
    ),
    ("outputSchema", Record(&[("properties", Map(&Schema)), ("required", List(&Text))], &[])),
    (
        "annotations",
        Record(
            &[
                ("title", Text),
                ("readOnlyHint", Flag),
                ("destructiveHint", Flag),
                ("idempotentHint", Flag),
                ("openWorldHint", Flag),
            ],
            &[],
        ),
    ),
    ("execution", Record(&[], &[])),
];

const PROMPT: Members = &[(
    "arguments",
    List(&Record(&[("name", Text), ("title", Text), ("description", Text), ("required", Flag)], &["name"])),
)];

const RESOURCE: Members = &[
    ("mimeType", Text),
    ("size", Number),
    (
        "annotations",
        Record(
            &[
                ("audience", List(&OneOf(&["user", "assistant"]))),
                ("priority", Number),
                ("lastModified", Text),
            ],
            &[],
        ),
    ),
];

/// Removes the standard members that are `null`, as some encoders write absent ones.
/// Fails with the name of the first that is missing or has the wrong shape.
pub(super) fn fit(section: Section, definition: &mut Object) -> Result<(), &'static str> {
    let (members, required) = match section {
        Section::Tools => (TOOL, &["inputSchema"][..]),
        Section::Prompts => (PROMPT, &[][..]),
        Section::Resources | Section::Templates => (RESOURCE, &[][..]),
    };
    fit_members(definition, COMMON, &["name"]).and(fit_members(definition, members, required)).map(drop)
}

/// Tells whether it changed `object`.
fn fit_members(
    object: &mut Object,
    members: Members,
    required: &[&'static str],
) -> Result<bool, &'static str> {
    let size = object.size();
    for (key, shape) in members {
        match object.get(key).map(|json| shape.fit(json)) {
            Some(Ok(None)) => {}
            Some(Ok(Some(json))) => object.set(*key, json),
            None if !required.contains(key) => drop(object.remove(key)),
            _ => return Err(key),
        }
    }
    Ok(object.size() != size)
}

struct WrongShape;

impl Shape {
    /// The value without its `null` members, if it had any.
    fn fit(&self, json: &Json) -> Result<Option<Json<'static>>, WrongShape> {
        let fits = match self {
            Text => json.is_string(),
            Flag => json.as_bool().is_some(),
            Number => json.as_number::<f64>().is_some(),
            Schema => json.as_bool().is_some() || json.is_object(),
            OneOf(words) => json.as_string().is_some_and(|word| words.contains(&&*word)),
            Map(shape) => json.as_object().ok_or(WrongShape)?.iter().all(|(_, json)| shape.fit(json).is_ok()),
            List(shape) => {
                let fit = |item| Ok(shape.fit(&item)?.unwrap_or(item));
                let items: Vec<_> =
                    json.as_array().ok_or(WrongShape)?.into_iter().map(fit).collect::<Result<_, _>>()?;
                return Ok(Some(Json::array(&items)).filter(|fitted| fitted.text() != json.text()));
            }
            Record(members, required) => {
                let mut object = json.as_object().ok_or(WrongShape)?;
                let has_changed = fit_members(&mut object, members, required).map_err(|_| WrongShape)?;
                return Ok(has_changed.then(|| object.to_json()));
            }
        };
        if fits { Ok(None) } else { Err(WrongShape) }
    }
}
