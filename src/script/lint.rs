//! Checks at load time, for what Rhai would accept and a formula's author would not mean.

use std::sync::Arc;

use rhai::{AST, ASTNode, Expr, FnCallExpr, Position, Stmt, Token};

use super::api::{API, arities, parts_of};
use super::internals::body_of;
use super::runtime::locate;
use super::tokens::Lexeme;
use crate::error::{Error, ErrorKind, Result};
use crate::source::{Location, Source};

fn refuse(message: impl Into<String>, help: impl Into<String>, at: impl Into<Option<Location>>) -> Error {
    Error::new(ErrorKind::Syntax, message).with_help(help).at(at)
}

pub(super) fn check_tokens(source: &Arc<Source>, tokens: &[Lexeme]) -> Result<()> {
    check_constants(source, tokens)?;
    for Lexeme { token, offset } in tokens {
        let at = Location::new(source, *offset);
        let text = at.rest();
        let digits =
            |text: &str| text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_').len();
        match token {
            Token::XOr | Token::XOrAssign => {
                let fix = "write `a ** b` for a power, or `xor(a, b)` for exclusive or";
                return Err(refuse("`^` is ambiguous", fix, at));
            }
            Token::Period
                if text.get(1..).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) =>
            {
                let fix = format!("write `0{}`", &text[..=digits(&text[1..])]);
                return Err(refuse("a number needs a digit before its point", fix, at));
            }
            Token::FloatConstant(_) | Token::IntegerConstant(_) => {
                let unsigned = text.trim_start_matches('-');
                let (whole, rest) = unsigned.split_at(digits(unsigned));
                let is_exponent = |rest: &str| {
                    rest.strip_prefix(['e', 'E'])
                        .is_some_and(|rest| digits(rest.trim_start_matches(['+', '-'])) > 0)
                };
                let goes_on = |rest: &str| {
                    rest.starts_with(|c: char| c.is_alphanumeric() || c == '.' || c == '_')
                        && !is_exponent(rest)
                };
                if rest.strip_prefix('.').is_some_and(|rest| !goes_on(rest)) {
                    let fix = format!("write `{whole}.0`, or just `{whole}`");
                    return Err(refuse("a number needs a digit after its point", fix, at));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// An assignment to `PI` would change a copy, unless the script has declared its own.
fn check_constants(source: &Arc<Source>, tokens: &[Lexeme]) -> Result<()> {
    for (name, _) in super::engine::CONSTANTS {
        let is_name = |at: usize| matches!(&tokens[at].token, Token::Identifier(word) if **word == name);
        let follows = |at: usize, kinds: &[Token]| at > 0 && kinds.contains(&tokens[at - 1].token);
        let assigns = |next: &Lexeme| next.token == Token::Equals || next.token.is_op_assignment();
        let is_assigned = |at: usize| tokens.get(at + 1).is_some_and(assigns);
        let first =
            (0..tokens.len()).find(|&at| is_name(at) && is_assigned(at) && !follows(at, &[Token::Period]));
        if let Some(at) = first.filter(|&at| !follows(at, &[Token::Let, Token::Const])) {
            let help = format!("for a variable of your own, write `let {name} = ..`");
            let at = Location::new(source, tokens[at].offset);
            return Err(refuse(format!("`{name}` is a constant"), help, at));
        }
    }
    Ok(())
}

/// The call at the end of a path through the tree.
pub(super) fn call_of<'a>(node: &ASTNode<'a>) -> Option<(&'a FnCallExpr, Position)> {
    match *node {
        ASTNode::Expr(Expr::FnCall(call, position)) | ASTNode::Stmt(Stmt::FnCall(call, position)) => {
            Some((call, *position))
        }
        _ => None,
    }
}

pub(super) fn check_tree(source: &Arc<Source>, tokens: &[Lexeme], ast: &AST) -> Result<()> {
    let mut outcome = Ok(());
    ast.walk(&mut |path: &[ASTNode]| {
        outcome = match (path.last(), path.last().and_then(call_of)) {
            (_, Some((call, position))) if call.name == "**" => check_power(source, tokens, call, position),
            (Some(ASTNode::Expr(Expr::MethodCall(call, position))), _) => {
                check_method(source, ast, call, *position)
            }
            _ => Ok(()),
        };
        outcome.is_ok()
    });
    outcome
}

/// Rhai reads `-x ** 2` as `(-x) ** 2`, and its tree does not show which was written.
fn check_power(source: &Arc<Source>, tokens: &[Lexeme], call: &FnCallExpr, position: Position) -> Result<()> {
    let base = &call.args[0];
    let is_negated = match base {
        Expr::FnCall(inner, _) => inner.name == "-" && inner.args.len() == 1,
        Expr::IntegerConstant(n, _) => *n < 0,
        Expr::FloatConstant(x, _) => x.is_sign_negative(),
        _ => false,
    };
    let (true, Some(start), Some(operator)) =
        (is_negated, locate(source, base.position()), locate(source, position))
    else {
        return Ok(());
    };
    let before = &tokens[..tokens.partition_point(|lexeme| lexeme.offset < operator.offset())];
    let mut depth = 0;
    let opening = before.iter().rev().find(|lexeme| {
        depth += i32::from(lexeme.token == Token::RightParen) - i32::from(lexeme.token == Token::LeftParen);
        depth <= 0
    });
    if opening.is_some_and(|lexeme| lexeme.token == Token::LeftParen && lexeme.offset < start.offset()) {
        return Ok(());
    }
    let written =
        source.text.get(start.offset()..operator.offset()).unwrap_or("x").trim().trim_start_matches('-');
    let after = operator.rest().get(2..).unwrap_or_default().trim_start();
    let word = after.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').next();
    let exponent = word.filter(|word| !word.is_empty()).unwrap_or("n");
    let help = format!("write `-({written} ** {exponent})` or `(-{written}) ** {exponent}`");
    Err(refuse("a minus sign before a power is ambiguous", help, start))
}

/// Rhai gives `world.force(f)` to a script's own `fn force(p)`, with `this` as the world.
fn check_method(source: &Arc<Source>, ast: &AST, call: &FnCallExpr, position: Position) -> Result<()> {
    let is_shadow = |def: &&Arc<rhai::ScriptFuncDef>| {
        def.name == call.name && def.params.len() == call.args.len() && def.this_type.is_none()
    };
    let Some(def) = ast.iter_fn_def().find(is_shadow) else { return Ok(()) };
    let fits = |signature: &str| {
        arities(signature).contains(&(call.args.len() + usize::from(parts_of(signature).0.is_empty())))
    };
    let mut uses_this = false;
    walk(&body_of(def), |node| uses_this |= matches!(node, ASTNode::Expr(Expr::ThisPtr(_))));
    if uses_this || !API.functions_named(&call.name).any(fits) {
        return Ok(());
    }
    let message = format!("this would call the script's own `fn {}`, not the built-in method", call.name);
    Err(refuse(message, format!("rename `fn {0}`, as in `fn my_{0}`", call.name), locate(source, position)))
}

pub(super) fn walk(statements: &[Stmt], mut visit: impl FnMut(&ASTNode)) {
    for statement in statements {
        statement.walk(&mut Vec::new(), &mut |path: &[ASTNode]| {
            path.last().map(&mut visit);
            true
        });
    }
}
