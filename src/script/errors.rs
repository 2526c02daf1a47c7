//! Carries our errors through Rhai, and turns Rhai's own into ours, with a place and a cure.

use std::cell::RefCell;
use std::sync::Arc;

use rhai::{Dynamic, EvalAltResult, ParseError, ParseErrorType, Position, Token};

use super::api::API;
use super::engine::CONSTANTS;
use super::runtime::{Runtime, Script, locate};
use super::{display, tokens};
use crate::error::{Error, ErrorKind};
use crate::script::scoping::is_closure;
use crate::source::{Location, Source};
use crate::text;

pub(super) type RhaiResult<T> = Result<T, Box<EvalAltResult>>;

thread_local! {
    /// `catch` gets an error as a string. This keeps the whole of the latest, in case nothing does.
    static IN_FLIGHT: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Marks the error for a number that is used as a body, a vector or an array.
pub(super) struct NumberMisused;

pub(super) fn to_rhai(error: Error) -> Box<EvalAltResult> {
    if error.is_fatal() {
        return EvalAltResult::ErrorTerminated(Dynamic::from(error), Position::NONE).into();
    }
    let summary = error.summary();
    IN_FLIGHT.set(Some(error));
    EvalAltResult::ErrorRuntime(summary.into(), Position::NONE).into()
}

pub(super) fn to_rhai_at(error: Error, position: Position) -> Box<EvalAltResult> {
    let mut thrown = to_rhai(error);
    thrown.set_position(position);
    thrown
}

pub(super) fn from_parser(ParseError(cause, position): &ParseError, source: &Arc<Source>) -> Error {
    // At the end of the text, point at its last character.
    let end = source.text.trim_end().len().saturating_sub(1);
    let location = Location::new(source, locate(source, *position).map_or(end, |at| at.offset().min(end)));
    let error = Error::new(ErrorKind::Syntax, uncapitalised(&cause.to_string())).at(location);
    match &**cause {
        ParseErrorType::Reserved(word) if word.chars().all(char::is_alphabetic) => {
            error.with_help("choose another name; in a map, put the key in quotes")
        }
        ParseErrorType::ExprTooDeep => error.with_help("split the formula with `let`"),
        ParseErrorType::WrongFnDefinition => {
            error.with_help("move the `fn` to the top level, or write a closure: `let f = |x| ..;`")
        }
        _ => error,
    }
}

fn uncapitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map_or_else(String::new, |first| first.to_lowercase().chain(chars).collect())
}

/// `script` is the one whose code was started, if that was not a function.
pub(super) fn from_rhai(
    runtime: &Runtime,
    mut error: EvalAltResult,
    mut script: Option<Arc<Script>>,
) -> Error {
    let place = |script: &Option<Arc<Script>>, position| {
        script.as_ref().map_or_else(|| runtime.locate_unseen(position), |script| script.locate(position))
    };
    // The innermost place in the user's own files: that is where a misuse of the library is fixed.
    let mut own_place = None;
    let mut in_named_function = false;
    loop {
        own_place = place(&script, error.position()).filter(|at| !at.is_in_library()).or(own_place);
        error = match error {
            EvalAltResult::ErrorInFunctionCall(name, file, inner, _) => {
                if let Some(owner) = owner_of(runtime, &name, &file) {
                    in_named_function |= !is_closure(&name);
                    script = Some(owner);
                } else if runtime.plugin.is_some() {
                    script = None;
                }
                *inner
            }
            EvalAltResult::ErrorInModule(_, inner, _) => *inner,
            _ => break,
        };
    }
    let location = place(&script, error.position());
    explain(runtime, error, script.as_deref(), in_named_function).at(location).at(own_place)
}

fn owner_of(runtime: &Runtime, function: &str, file: &str) -> Option<Arc<Script>> {
    let find = |suits: &dyn Fn(&Script) -> bool| {
        runtime.find_in_scripts(|script| {
            (suits(script) && script.definition(function).is_some()).then(|| script.clone())
        })
    };
    find(&|script| script.is_module && script.source.name == file)
        .or_else(|| find(&|script| !script.is_module))
        .or_else(|| find(&|_| true))
}

fn explain(
    runtime: &Runtime,
    mut error: EvalAltResult,
    script: Option<&Script>,
    in_named_function: bool,
) -> Error {
    let failure = |message: String| Error::new(ErrorKind::Script, message);
    let suggest = |error: Error, name: &str, known: &[String]| {
        let others = known.iter().map(String::as_str).filter(|known| *known != name);
        text::nearest(name, others).into_iter().fold(error, did_you_mean)
    };
    let names_before = |follows: fn(&Token) -> bool| {
        let mut names = Vec::new();
        runtime.find_in_scripts(|other| {
            if !other.is_module || script.is_some_and(|script| std::ptr::eq(script, &**other)) {
                names.extend(tokens::names_before(&other.source, follows));
            }
            None::<()>
        });
        names
    };
    let variables = || names_before(|next| matches!(next, Token::Equals | Token::In | Token::Pipe));
    error.clear_position();
    match &error {
        EvalAltResult::ErrorRuntime(thrown, _) => {
            let text = if thrown.is_string() { thrown.to_string() } else { display::show(thrown, Some(12)) };
            IN_FLIGHT.take().filter(|ours| ours.summary() == text).unwrap_or_else(|| failure(text))
        }
        EvalAltResult::ErrorTerminated(cause, _) => cause.clone().try_cast().unwrap_or_else(Error::interrupted),
        EvalAltResult::ErrorTooManyOperations(_) => Error::new(ErrorKind::Budget, "the engine's operations are spent"),
        EvalAltResult::ErrorParsing(cause, _) => Error::new(ErrorKind::Syntax, uncapitalised(&cause.to_string())),
        EvalAltResult::ErrorVariableNotFound(name, _) if in_named_function && variables().contains(name) => {
            failure(format!("a `fn` cannot see the variable `{name}` outside it"))
                .with_help(format!("pass it as a parameter; or declare `const {name} = ..;` at the top and write `global::{name}`"))
        }
        EvalAltResult::ErrorVariableNotFound(name, _) => {
            let known = [variables(), CONSTANTS.map(|constant| constant.0.into()).into(), vec!["world".into()]].concat();
            suggest(failure(format!("unknown variable `{name}`")), name, &known)
        }
        EvalAltResult::ErrorPropertyNotFound(name, _) => {
            let unknown = failure(format!("this map has no key `{name}`")).with_help(format!("for a key that may be missing, write `map.get(\"{name}\") ?? default`"));
            match crate::io::table::key_of(name) {
                key if runtime.mentions("read_csv") && key != *name => unknown.with_help(format!("`read_csv` writes such a header as `{key}`")),
                _ => suggest(unknown, name, &names_before(|next| matches!(next, Token::Colon | Token::Equals))),
            }
        }
        EvalAltResult::ErrorFunctionNotFound(call, _) => {
            let error = explain_call(runtime, call, &names_before(|next| !matches!(next, Token::LeftParen | Token::Unit | Token::Colon)));
            if call.contains(" (f64") { error.with_attachment(NumberMisused) } else { error }
        }
        EvalAltResult::ErrorDotExpr(message, _) if message.ends_with("'f64'") || message.ends_with("'i64'") => {
            failure(format!("a number has no property `{}`", message.split('\'').nth(1).unwrap_or_default())).with_attachment(NumberMisused)
        }
        EvalAltResult::ErrorIndexingType(kinds, _) if kinds.starts_with("f64") => failure("a number has no items to index".into()).with_attachment(NumberMisused),
        EvalAltResult::ErrorModuleNotFound(name, _) => failure(format!("unknown module `{name}`")).with_help(format!("import it first: `import \"FILE\" as {name};`, where FILE may be `std/{name}`")),
        EvalAltResult::ErrorDataRace(place, _) if let Some((_, property)) = place.trim_end_matches('\'').split_once("'set$") => {
            failure(format!("`{property}` cannot be set to this closure, which captures its owner"))
                .with_help("only a body's `mass` may be a closure; set any other property from a hook, such as `on_step`")
        }
        EvalAltResult::ErrorDataRace(..) => failure("a closure uses a variable while a method is being called on that variable".into())
            .with_help("inside the closure, use `world` or the closure's parameter; or call the method on a copy: `let it = x; it.method(..)`"),
        EvalAltResult::ErrorStackOverflow(_) => failure("functions call each other too deeply".into()).with_help("check that the recursion ends, or write it as a loop"),
        EvalAltResult::ErrorMismatchDataType(wanted, found, _) if wanted == "i64" && found == "f64" => {
            failure("expected an integer, not a float".into()).with_help("convert it with `floor(x)`, `round(x)` or `to_int(x)`; `div(a, b)` divides to an integer")
        }
        _ => failure(uncapitalised(&error.to_string())),
    }
}

/// `call` is Rhai's `name (type, type)`.
fn explain_call(runtime: &Runtime, call: &str, variables: &[String]) -> Error {
    let (path, types) =
        call.split_once(" (").map_or((call, ""), |(path, types)| (path, types.trim_end_matches(')')));
    let types = types
        .replace("i64", "integer")
        .replace("f64", "float")
        .replace("&str | ImmutableString | String", "string")
        .replace("Fn", "closure");
    let name = path.rsplit("::").next().unwrap_or(path);
    let failure = |message: String| Error::new(ErrorKind::Script, message);
    if is_closure(name) {
        return failure("a closure is called with the wrong number of arguments".into());
    }
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        let error = failure(format!("`{name}` does not apply to ({types})"));
        return if name.starts_with("..") {
            error.with_help("a range needs integers: use `to_int`, `div` or `linspace`")
        } else {
            error
        };
    }
    let mut scripted = Vec::new();
    runtime.find_in_scripts(|script| {
        let is_visible = script.is_module || path == name;
        let visible = script.ast.iter_fn_def().filter(|def| is_visible && !is_closure(&def.name));
        scripted.extend(visible.map(|def| (def.name.to_string(), def.to_string())));
        None::<()>
    });
    let own = scripted.iter().filter(|known| known.0 == name).map(|known| known.1.as_str());
    let built_in = API.functions_named(name).filter(|_| path == name);
    let forms: Vec<String> = built_in.chain(own).map(|form| format!("`{form}`")).collect();
    let mut known =
        runtime.engine.collect_fn_metadata(None, |info| Some(info.metadata.name.to_string()), true);
    known.retain(|known| path == name && !known.contains('$'));
    let closure_help = format!("to call a closure in a variable, write `{name}.call(..)`");
    let is_variable = path == name && variables.iter().any(|variable| variable == name);
    if !forms.is_empty() || known.iter().any(|known| known == name) {
        let hints = [
            (!forms.is_empty()).then(|| format!("the form is {}", forms.join(" or "))),
            is_variable.then_some(closure_help),
        ];
        let error = failure(format!("`{path}` cannot be called with ({types})"));
        let help = hints.into_iter().flatten().collect::<Vec<_>>().join("; ");
        return if help.is_empty() { error } else { error.with_help(help) };
    }
    let error = failure(format!("unknown function `{path}`"));
    match text::nearest(name, known.iter().chain(scripted.iter().map(|known| &known.0)).map(String::as_str)) {
        _ if is_variable => error.with_help(closure_help),
        best => best.into_iter().fold(error, did_you_mean),
    }
}

fn did_you_mean(error: Error, best: &str) -> Error {
    error.with_help(format!("did you mean `{best}`?"))
}
