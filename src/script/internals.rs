//! Roundabout ways to what Rhai keeps private. They are why its version is pinned.

use std::sync::Arc;

use rhai::{AST, ASTNode, Dynamic, Engine, Module, ScriptFuncDef, Stmt, Token};
use rustc_hash::FxHashMap;

use super::tokens::Lexeme;

/// Rhai keeps the type of a function's body private, but will walk a tree that holds the function.
pub(super) fn body_of(def: &Arc<ScriptFuncDef>) -> Vec<Stmt> {
    let mut functions = Module::new();
    functions.set_script_fn(def.clone());
    let mut statements = Vec::new();
    AST::new([], functions).walk(&mut |path: &[ASTNode]| {
        if let [ASTNode::Stmt(statement)] = path {
            statements.push((*statement).clone());
        }
        true
    });
    statements
}

/// The hash of `module::name(..)`. A closure's name can't be written, so it replaces a token.
pub(super) fn qualified_hash(name: &str, arity: usize) -> u64 {
    let (mut engine, name) = (Engine::new_raw(), rhai::Identifier::from(name));
    #[allow(deprecated, reason = "Rhai marks its volatile interfaces so")]
    engine.on_parse_token(move |token, _, _| match token {
        Token::Identifier(word) if *word == "f" => Token::Identifier(name.clone().into()),
        other => other,
    });
    let mut hash = 0;
    if let Ok(ast) = engine.compile(format!("m::f({})", vec!["0"; arity].join(", "))) {
        ast.walk(&mut |path: &[ASTNode]| {
            if let Some((call, _)) = path.last().and_then(super::lint::call_of) {
                hash = call.hashes.native();
            }
            true
        });
    }
    hash
}

/// A `switch` keeps only the hashes of its literal cases. This finds the literals again.
pub(super) fn switch_literals(engine: &Engine, tokens: &[Lexeme]) -> FxHashMap<u64, Dynamic> {
    let literal = |pair: &[Lexeme]| {
        let (text, value): (String, Dynamic) = match &pair[0].token {
            _ if !matches!(pair[1].token, Token::DoubleArrow | Token::Pipe | Token::If) => return None,
            Token::IntegerConstant(n) => (n.to_string(), (*n).into()),
            Token::FloatConstant(x) => (x.1.to_string(), (*x.0).into()),
            Token::StringConstant(text) => (format!("{:?}", text.as_str()), text.as_str().into()),
            Token::True | Token::False => (pair[0].token.to_string(), (pair[0].token == Token::True).into()),
            Token::Unit => ("()".into(), Dynamic::UNIT),
            _ => return None,
        };
        let ast = engine.compile(format!("switch 0 {{ {text} => 0 }}")).ok()?;
        let [Stmt::Switch(parts, _)] = ast.statements() else { return None };
        Some((*parts.1.cases.keys().next()?, value))
    };
    let from_first_switch =
        &tokens[tokens.iter().position(|lexeme| lexeme.token == Token::Switch).unwrap_or(tokens.len())..];
    from_first_switch.windows(2).filter_map(literal).collect()
}
