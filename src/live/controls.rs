//! A scene's parameters, as the page's controls see them. What the page sends is data, and never runs as code.

use serde_json::{Value as Json, json};

use crate::model::Value;
use crate::script::ParamRead;

/// `None` for a parameter that no control can give.
pub(super) fn describe(param: &ParamRead) -> Option<Json> {
    let (control, [default, value]) = (&param.control, param.values.as_ref()?);
    let choices =
        control.choices.as_ref().and_then(|all| all.iter().map(to_json).collect::<Option<Vec<_>>>());
    Some(json!({
        "name": param.name,
        "label": control.label.as_ref().unwrap_or(&param.name),
        "default": to_json(default)?,
        "value": to_json(value)?,
        "isChosen": param.is_chosen,
        "isInteger": matches!(default, Value::Int(_)),
        "min": control.min,
        "max": control.max,
        "step": control.step,
        "choices": choices,
    }))
}

/// JSON does not tell 2.0 from 2, so a number is a float where that of the `default` is.
pub(super) fn from_json(value: Json, default: Option<&Value>) -> Value {
    match value {
        Json::Null => Value::Unit,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => {
            let whole = number.as_i64().filter(|_| !matches!(default, Some(Value::Float(_))));
            whole.map_or(Value::Float(number.as_f64().unwrap_or(0.0)), Value::Int)
        }
        Json::String(text) => Value::Text(text),
        Json::Array(items) => {
            let first = if let Some(Value::Array(usual)) = default { usual.first() } else { None };
            Value::Array(items.into_iter().map(|item| from_json(item, first)).collect())
        }
        Json::Object(entries) => {
            let usual = |key: &str| if let Some(Value::Map(usual)) = default { usual.get(key) } else { None };
            Value::Map(
                entries.into_iter().map(|(key, item)| (key.clone(), from_json(item, usual(&key)))).collect(),
            )
        }
    }
}

fn to_json(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Unit => Json::Null,
        Value::Bool(truth) => json!(truth),
        Value::Int(n) => json!(n),
        Value::Float(x) if x.is_finite() => json!(x),
        Value::Text(text) => json!(text),
        Value::Vector(parts) => json!(parts),
        Value::Array(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Value::Map(entries) => {
            entries.iter().map(|(key, item)| Some((key.clone(), to_json(item)?))).collect::<Option<_>>()?
        }
        _ => return None,
    })
}
