//! Conditions on a spec's fields. Each is written once, and is both evaluated here and printed as CEL.
//!
//! A path has dots between its fields. A condition on a field that is absent, or whose parent is, does not hold.

use std::ops;

use serde::Serialize;
use serde_json::{Value, json};

type Path = &'static str;

#[derive(Clone, Debug)]
pub enum Condition {
    /// Only for a field with no default: the decoded spec always has those that have one.
    Has(Path),
    /// As `Has`, for a field that takes strings and numbers alike. CEL reaches such a field only through `dyn`.
    HasUntyped(Path),
    /// A map of client properties holds one of these keys. CEL can neither loop over such a map nor read its values.
    HasAnyKey(Path, Vec<&'static str>),
    IsTrue(Path),
    IsOneOf(Path, Vec<Value>),
    IsAbove(Path, Value),
    /// Both fields are whole numbers, and the first is greater.
    Exceeds(Path, Path),
    /// Both fields are whole numbers, and the first is greater or equal.
    Reaches(Path, Path),
    HasItems(Path),
    /// The inner condition's paths start at the item.
    AnyItem(Path, Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// What the other variants cannot say, written in both languages. The CEL must stand as an operand of `&&`.
    /// It must not use the result of `map` or `filter`, whose cost Kubernetes 1.29 takes to be unlimited.
    Custom {
        cel: String,
        holds: fn(&Value) -> bool,
    },
}

use Condition::*;

pub fn is_one_of<T: Serialize>(path: Path, choices: impl IntoIterator<Item = T>) -> Condition {
    IsOneOf(path, choices.into_iter().map(|choice| json!(choice)).collect())
}

pub fn has_any(paths: impl IntoIterator<Item = Path>) -> Condition {
    Any(paths.into_iter().map(Has).collect())
}

pub fn any_item(list: Path, condition: Condition) -> Condition {
    AnyItem(list, Box::new(condition))
}

/// Null if the field is absent.
pub fn field<'v>(object: &'v Value, path: &str) -> &'v Value {
    path.split('.').fold(object, |value, name| &value[name])
}

/// Empty if the list is absent.
pub fn items<'v>(object: &'v Value, path: &str) -> &'v [Value] {
    field(object, path).as_array().map_or(&[], Vec::as_slice)
}

impl Condition {
    pub fn holds(&self, object: &Value) -> bool {
        let at = |path: &str| field(object, path);
        let whole_numbers = |first: &str, second: &str| at(first).as_u64().zip(at(second).as_u64());
        match self {
            Has(path) | HasUntyped(path) => !at(path).is_null(),
            HasAnyKey(path, keys) => keys.iter().any(|key| at(path).get(key).is_some()),
            IsTrue(path) => *at(path) == true,
            IsOneOf(path, choices) => choices.contains(at(path)),
            IsAbove(path, limit) => at(path).as_f64() > limit.as_f64(),
            Exceeds(first, second) => whole_numbers(first, second).is_some_and(|(first, second)| first > second),
            Reaches(first, second) => whole_numbers(first, second).is_some_and(|(first, second)| first >= second),
            HasItems(path) => !items(object, path).is_empty(),
            AnyItem(path, condition) => items(object, path).iter().any(|item| condition.holds(item)),
            All(conditions) => conditions.iter().all(|condition| condition.holds(object)),
            Any(conditions) => conditions.iter().any(|condition| condition.holds(object)),
            Not(condition) => !condition.holds(object),
            Custom { holds, .. } => holds(object),
        }
    }

    /// The CEL expression, on the variable of this name.
    pub fn cel(&self, object: &str) -> String {
        let present = |path: &str| cel_has(object, path);
        let comparison = |first: &str, operator: &str, second: &str| {
            let is_whole = |path: &str| format!("{} && type({object}.{path}) == int", present(path));
            format!("{} && {} && {object}.{first} {operator} {object}.{second}", is_whole(first), is_whole(second))
        };
        let joined = |conditions: &[Self], operator: &str| {
            conditions.iter().map(|condition| condition.cel(object)).collect::<Vec<_>>().join(operator)
        };
        match self {
            Has(path) => present(path),
            HasUntyped(path) => cel_untyped(object, path).0,
            HasAnyKey(path, keys) => {
                let (is_present, map) = cel_untyped(object, path);
                format!("{is_present} && {}.exists(key, {map}[?key].hasValue())", cel_literal(&json!(keys)))
            }
            IsTrue(path) => format!("{} && {object}.{path}", present(path)),
            IsOneOf(path, choices) => {
                format!("{} && {object}.{path} in {}", present(path), cel_literal(&json!(choices)))
            }
            IsAbove(path, limit) => format!("{} && {object}.{path} > {limit}", present(path)),
            Exceeds(first, second) => comparison(first, ">", second),
            Reaches(first, second) => comparison(first, ">=", second),
            HasItems(path) => format!("{} && size({object}.{path}) > 0", present(path)),
            AnyItem(path, condition) => {
                format!("{} && {object}.{path}.exists(item, {})", present(path), condition.cel("item"))
            }
            All(conditions) => joined(conditions, " && "),
            Any(conditions) => format!("({})", joined(conditions, " || ")),
            Not(condition) => format!("!({})", condition.cel(object)),
            Custom { cel, .. } => cel.clone(),
        }
    }
}

/// CEL fails on a field of an absent object, so each level is tested in turn.
fn cel_has(object: &str, path: &str) -> String {
    let ends = path.match_indices('.').map(|(end, _)| end).chain([path.len()]);
    ends.map(|end| format!("has({object}.{})", &path[..end])).collect::<Vec<_>>().join(" && ")
}

/// The test that an untyped field is present, and the field itself.
fn cel_untyped(object: &str, path: &str) -> (String, String) {
    let (parent, name) = path.rsplit_once('.').expect("no untyped field of a rule is at the top of its scope");
    let field = format!("dyn({object}.{parent}).{name}");
    (format!("{} && has({field})", cel_has(object, parent)), field)
}

/// Single quotes need no escapes in the CRD.
fn cel_literal(value: &Value) -> String {
    value.to_string().replace('"', "'")
}

impl ops::BitAnd for Condition {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        All(vec![self, other])
    }
}

impl ops::BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        match self {
            Any(conditions) => Any(conditions.into_iter().chain([other]).collect()),
            first => Any(vec![first, other]),
        }
    }
}

impl ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Not(Box::new(self))
    }
}
