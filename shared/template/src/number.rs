//! The rules for a number. Bounds apply to its value, but it is sent with the digits that the caller wrote.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

use crate::{fault::Place, limits::NUMBER_BYTES, spec::ParameterSpec};

#[derive(Debug)]
pub(crate) struct Range {
    whole: bool,
    bounds: Vec<(&'static Bound, Number)>,
}

#[derive(Debug)]
struct Bound {
    keyword: &'static str,
    wording: &'static str,
    holds: fn(Ordering) -> bool,
}

const BOUNDS: [Bound; 4] = [
    Bound { keyword: "minimum", wording: "at least", holds: Ordering::is_ge },
    Bound { keyword: "exclusiveMinimum", wording: "more than", holds: Ordering::is_gt },
    Bound { keyword: "maximum", wording: "at most", holds: Ordering::is_le },
    Bound { keyword: "exclusiveMaximum", wording: "less than", holds: Ordering::is_lt },
];

impl Range {
    pub(crate) fn compile(spec: &ParameterSpec, whole: bool, at: Place) -> Self {
        let given = [&spec.minimum, &spec.exclusive_minimum, &spec.maximum, &spec.exclusive_maximum];
        let crossed = |(low, high): (usize, usize)| {
            let order = given[low]
                .as_ref()
                .zip(given[high].as_ref())
                .map(|(a, b)| compare(&a.to_string(), &b.to_string()));
            order.is_some_and(|order| !(BOUNDS[low].holds)(order.reverse()) || !(BOUNDS[high].holds)(order))
        };
        if [(0, 2), (0, 3), (1, 2), (1, 3)].into_iter().any(crossed) {
            at.fault("no number is within its bounds", "lower the minimum or raise the maximum");
        }
        let bounds = BOUNDS.iter().zip(given).filter_map(|(bound, limit)| Some((bound, limit.clone()?)));
        Self { whole, bounds: bounds.collect() }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        if self.whole { "integer" } else { "number" }
    }

    /// Checks a JSON literal, and gives the text to send.
    pub(crate) fn read(&self, literal: &str) -> Result<String, String> {
        let is_number = literal.len() <= NUMBER_BYTES && literal.parse::<Number>().is_ok();
        let text = match (is_number, self.whole) {
            (true, false) => Some(literal.to_owned()),
            (true, true) => integer(literal).map(|value| value.to_string()),
            (false, _) => None,
        };
        let text = text.ok_or(if self.whole { "must be an integer" } else { "must be a number" })?;
        match self.bounds.iter().find(|(bound, limit)| !(bound.holds)(compare(&text, &limit.to_string()))) {
            Some((bound, limit)) => Err(format!("must be {} {limit}", bound.wording)),
            None => Ok(text),
        }
    }

    pub(crate) fn describe(&self, schema: &mut Map<String, Value>) {
        schema.extend(self.bounds.iter().map(|(bound, limit)| (bound.keyword.into(), limit.clone().into())));
    }
}

/// A canonical spelling, the same for all JSON numbers with the same value.
pub(crate) fn identity(text: &str) -> String {
    integer(text).map_or_else(|| format!("{:e}", to_f64(text)), |value| value.to_string())
}

/// Orders two JSON numbers: integers exactly, others as the nearest doubles.
fn compare(a: &str, b: &str) -> Ordering {
    if let Some((a, b)) = integer(a).zip(integer(b)) {
        return a.cmp(&b);
    }
    to_f64(a).total_cmp(&to_f64(b))
}

/// Adding zero makes -0 into 0.
fn to_f64(text: &str) -> f64 {
    text.parse::<f64>().unwrap_or_default() + 0.0
}

/// The value of a JSON number with no fraction. JSON Schema counts `5.0` and `5e2` as integers too.
fn integer(literal: &str) -> Option<i128> {
    literal.parse().ok().or_else(|| {
        let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        let scale = 10_i128.checked_pow(shift.unsigned_abs())?;
        if shift >= 0 { digits.checked_mul(scale) } else { (digits % scale == 0).then(|| digits / scale) }
    })
}
