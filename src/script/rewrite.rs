//! Closes the traps of Rhai that no function or operator of ours can reach, by inserting text into a
//! script before it is parsed for good. Rhai does not let the tree of a function be changed.
//!
//! | Written | Parsed | So that |
//! |---|---|---|
//! | `for i in r { .. \|\| i }` | `for i in r { let i = i; .. }` | each turn's closure has its own `i` |
//! | `u.map(\|x, i\| u[i])` | `[u][0].map(..)` | Rhai locks a copy, and the closure can read `u` |
//! | `p.mass = \|w\| p.age` | `{ let it = p; it.mass = ..; }` | the same |
//! | `list.push(global::K)` | `list.push([global::K][0])` | the item is no constant |
//! | `switch x { 0.0 => .. }` | `-0.0 \| 0.0 => ..` | the case matches both zeros |

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{AST, ASTNode, Expr, FnPtr, Ident, Position, Stmt, Token};
use rustc_hash::{FxHashMap, FxHashSet};

use super::api::API;
use super::captures::name_of;
use super::chain::{Chain, Link, closure_literal};
use super::lint::{call_of, walk};
use super::tokens::Lexeme;
use super::{bindings, builtins, internals};
use crate::error::{Error, ErrorKind, Result};
use crate::source::{Location, Source};

/// The methods of arrays that call a closure, and change the array only if that writes to `this`.
const VISITORS: [&str; 11] = [
    "map",
    "filter",
    "reduce",
    "reduce_rev",
    "some",
    "all",
    "find",
    "find_map",
    "index_of",
    "zip",
    "for_each",
];

/// The functions that put an argument into an array or a map as it is.
const STORERS: [&str; 8] = ["push", "append", "insert", "set", "pad", "splice", "mixin", "fill_with"];

/// Text without line breaks, by the line and the column before which it goes.
#[derive(Default)]
pub(super) struct Insertions(BTreeMap<(usize, usize), String>);

impl Insertions {
    /// `has_host_types` says that a method with one of Rhai's names may be a host's.
    pub fn find(source: &Arc<Source>, tokens: &[Lexeme], ast: &AST, has_host_types: bool) -> Result<Self> {
        let mut finder = Finder { source, tokens, ast, found: Vec::new() };
        finder.copy_loop_variables();
        finder.copy_receivers(has_host_types);
        finder.copy_owners_of_closures();
        finder.copy_stored_constants();
        finder.add_other_zeros();
        let mut insertions = Self::default();
        for (offset, text) in finder.found {
            let at = Location::new(source, offset);
            // Rhai counts both in 16 bits, and stops at the greatest.
            if at.line().max(at.column()) >= usize::from(u16::MAX) {
                let error =
                    Error::new(ErrorKind::Syntax, "this is past the last line or column that Rhai counts");
                return Err(error.with_help("split the line, or move part of the script to a module").at(at));
            }
            insertions.0.entry((at.line(), at.column())).or_default().push_str(&text);
        }
        Ok(insertions)
    }

    /// `None` if there are none.
    pub fn apply(&self, source: &Source) -> Option<Arc<Source>> {
        let (mut text, mut copied) = (String::new(), 0);
        for (&(line, column), inserted) in &self.0 {
            let offset = source.offset(line, column);
            text.extend([&source.text[copied..offset], inserted]);
            copied = offset;
        }
        (!self.0.is_empty()).then(|| Source::new(source.name.clone(), &(text + &source.text[copied..])))
    }

    /// Where a position of the parsed text lies in the script as it was written.
    pub fn undo(&self, position: Position) -> Position {
        let (Some(line), Some(mut column)) = (position.line(), position.position()) else { return position };
        for (&(_, start), inserted) in self.0.range((line, 0)..(line + 1, 0)) {
            if column > start {
                column = column.saturating_sub(inserted.chars().count()).max(start);
            }
        }
        Position::new(line as u16, column as u16)
    }
}

struct Finder<'a> {
    source: &'a Arc<Source>,
    tokens: &'a [Lexeme],
    ast: &'a AST,
    /// Each with the byte before which it goes.
    found: Vec<(usize, String)>,
}

fn add_captured(node: &ASTNode, names: &mut FxHashSet<String>) {
    if let ASTNode::Stmt(Stmt::Share(variables)) = node {
        names.extend(variables.iter().map(|variable| variable.0.name.to_string()));
    }
}

fn is_pure_method(link: &Link) -> bool {
    link.method().is_none_or(|call| builtins::find(&call.name, call.args.len() + 1).is_some())
}

fn may_write_this(node: &ASTNode) -> bool {
    let is_this = |expr: &Expr| matches!(expr, Expr::ThisPtr(_));
    match (node, call_of(node)) {
        (_, Some((call, _))) => {
            call.args.first().is_some_and(is_this)
                && call.op_token.is_none()
                && builtins::find(&call.name, call.args.len()).is_none()
        }
        (ASTNode::Stmt(Stmt::Assignment(parts)), _) => is_this(Chain::of(&parts.1.lhs).root),
        (ASTNode::Expr(expr), _) => {
            let chain = Chain::of(expr);
            is_this(chain.root) && !chain.links.iter().all(is_pure_method)
        }
        _ => false,
    }
}

impl Finder<'_> {
    /// The index of the token at a position.
    fn token_at(&self, position: Position) -> Option<usize> {
        let offset = self.source.offset(position.line()?, position.position()?);
        Some(self.tokens.partition_point(|lexeme| lexeme.offset < offset))
            .filter(|&at| at < self.tokens.len())
    }

    fn copy_loop_variables(&mut self) {
        let ast = self.ast;
        ast.walk(&mut |path: &[ASTNode]| {
            if let Some(ASTNode::Stmt(Stmt::For(parts, _))) = path.last() {
                let ((item, counter, flow), mut captured) = (&**parts, FxHashSet::default());
                walk(flow.body.statements(), |node| add_captured(node, &mut captured));
                let copies = [item].into_iter().chain(counter).filter(|it| captured.contains(it.as_str()));
                let brace = self.token_at(flow.body.position()).map(|at| self.tokens[at].offset);
                let copy = |Ident { name, .. }: &Ident| Some((brace? + 1, format!("let {name} = {name};")));
                self.found.extend(copies.filter_map(copy));
            }
            true
        });
    }

    /// Rhai locks a captured variable for the whole of a chain that starts with it. Where a link may run
    /// a closure that reads the variable, the part before that link becomes a temporary.
    fn copy_receivers(&mut self, has_host_types: bool) {
        let (ast, mut captured, mut may_change_receivers) = (self.ast, FxHashSet::default(), has_host_types);
        // A method of the script's own may change its receiver, whatever its name.
        let mut own_methods: FxHashSet<String> = ast.iter_fn_def().map(|def| def.name.to_string()).collect();
        ast.walk(&mut |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Expr(Expr::Map(entries, _))) => {
                    own_methods.extend(entries.0.iter().map(|entry| entry.0.name.to_string()))
                }
                Some(ASTNode::Stmt(Stmt::Assignment(parts))) => own_methods
                    .extend(Chain::of(&parts.1.lhs).links.last().and_then(Link::property).map(String::from)),
                _ => {}
            }
            path.last().inspect(|node| add_captured(node, &mut captured));
            may_change_receivers |= path.last().is_some_and(may_write_this);
            true
        });
        captured.remove("world");
        ast.walk(&mut |path: &[ASTNode]| {
            let Some((Chain { root, links }, None)) = Chain::at_end_of(path) else { return true };
            let Some(name) = name_of(root).filter(|&name| captured.contains(name)) else { return true };
            let runs_closures = |at: usize| match (links[at].method(), links[at].property()) {
                (Some(call), _) if VISITORS.contains(&call.name.as_str()) => {
                    !(may_change_receivers && own_methods.contains(call.name.as_str()))
                        && call.args.iter().any(|arg| self.may_read(arg, name, may_change_receivers))
                }
                (_, Some(property)) => {
                    at > 0 && bindings::follows_forces(property) && links[at..].iter().all(is_pure_method)
                }
                _ => false,
            };
            let first = (0..links.len()).find(|&at| runs_closures(at));
            if let Some(at) = first.filter(|&at| links[..at].iter().all(|link| !link.is_optional)) {
                self.copy_between(root.start_position(), links[at].item.position());
            }
            true
        });
    }

    /// Whether an argument may be a closure that reads the variable, and surely leaves `this` alone.
    fn may_read(&self, arg: &Expr, variable: &str, may_change_receivers: bool) -> bool {
        let Some((Expr::DynamicConstant(pointer, _), captures)) = closure_literal(arg) else {
            return !may_change_receivers && !arg.is_constant();
        };
        if !may_change_receivers {
            return !captures.is_empty();
        }
        let name = pointer.read_lock::<FnPtr>().map(|pointer| pointer.fn_name().to_owned());
        let mut writes_this = false;
        for def in self.ast.iter_fn_def().filter(|def| Some(def.name.as_str()) == name.as_deref()) {
            walk(&internals::body_of(def), |node| writes_this |= may_write_this(node));
        }
        !writes_this && captures.iter().any(|capture| name_of(capture) == Some(variable))
    }

    /// The tokens from the root of a chain up to the dot before a name.
    fn prefix(&self, root: Position, name: Position) -> Option<(usize, usize)> {
        let (first, dot) = (self.token_at(root)?, self.token_at(name)?.checked_sub(1)?);
        let count =
            |kind: Token| self.tokens[first..dot].iter().filter(|lexeme| lexeme.token == kind).count();
        // As in `(u).map(..)`.
        Some((first.checked_sub(count(Token::RightParen).checked_sub(count(Token::LeftParen))?)?, dot))
    }

    fn copy_between(&mut self, root: Position, name: Position) -> Option<()> {
        let (first, dot) = self.prefix(root, name)?;
        self.found
            .extend([(self.tokens[first].offset, "[".into()), (self.tokens[dot].offset, "][0]".into())]);
        Some(())
    }

    /// Rhai refuses to give a setter a closure that captures the setter's own variable. A copy of a handle
    /// serves as well; anything else gets the closure afterwards.
    fn copy_owners_of_closures(&mut self) {
        let ast = self.ast;
        ast.walk(&mut |path: &[ASTNode]| {
            if let Some(ASTNode::Stmt(Stmt::Assignment(parts))) = path.last()
                && let Some((_, captures)) = closure_literal(&parts.1.rhs)
                && let Chain { root, links } = Chain::of(&parts.1.lhs)
                && captures.iter().any(|capture| name_of(capture) == name_of(root))
                && let Some((last, name)) = links.last().and_then(|last| Some((last, last.property()?)))
                && !parts.0.is_op_assignment()
                && links.iter().all(|link| !link.is_optional)
                && API.signatures().any(|signature| signature.split_once('.').is_some_and(|it| it.1 == name))
            {
                self.copy_owner(root.start_position(), last.item.position(), name);
            }
            true
        });
    }

    fn copy_owner(&mut self, root: Position, property: Position, name: &str) -> Option<()> {
        const COPY: &str = "owner__";
        let (first, dot) = self.prefix(root, property)?;
        let [start, middle, end] =
            [first, dot, dot + end_of_statement(&self.tokens[dot..])?].map(|at| self.tokens[at].offset);
        let owner = Some(&self.source.text[start..middle]).filter(|text| !text.contains('\n'))?;
        let afterwards = format!("; if type_of({COPY}) != \"body\" {{ {owner}.{name} = {COPY}.{name}; }} }}");
        let before = format!("{{ let {COPY} = ");
        self.found.extend([(start, before), (middle, format!("; {COPY}")), (end, afterwards)]);
        Some(())
    }

    /// Rhai marks the value of `module::NAME` as read-only, and a container would keep the mark.
    fn copy_stored_constants(&mut self) {
        let stores = |node: &ASTNode| match node {
            ASTNode::Expr(Expr::MethodCall(call, _)) => STORERS.contains(&call.name.as_str()),
            _ => call_of(node).is_some_and(|(call, _)| STORERS.contains(&call.name.as_str())),
        };
        let ast = self.ast;
        ast.walk(&mut |path: &[ASTNode]| {
            if let [.., parent, ASTNode::Expr(Expr::Variable(variable, ..))] = path
                && !variable.2.is_empty()
                && (stores(parent) || matches!(parent, ASTNode::Expr(Expr::Array(..) | Expr::Map(..))))
                && path.iter().any(stores)
                && let Some(first) = self.token_at(variable.2.position())
                && let Some(name) = self.tokens.get(first + 2 * variable.2.path.len())
            {
                let (start, end) = (self.tokens[first].offset, name.offset + variable.1.len());
                self.found.extend([(start, "[".into()), (end, "][0]".into())]);
            }
            true
        });
    }

    /// Rhai matches a case by its bits. A `switch` that has a case for each zero keeps them apart.
    fn add_other_zeros(&mut self) {
        // The zeros of each `switch`, by its opening brace.
        let (mut braces, mut switches) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (at, lexeme) in self.tokens.iter().enumerate() {
            match lexeme.token {
                Token::LeftBrace | Token::MapStart => braces.push(at),
                Token::RightBrace => _ = braces.pop(),
                Token::Comma => {}
                _ => continue,
            }
            for case in cases_at(&self.tokens[at + 1..]) {
                if let Token::FloatConstant(x) = &case.token
                    && *x.0 == 0.0
                {
                    switches.entry(braces.last().copied()).or_default().push((case.offset, *x.0));
                }
            }
        }
        let has_one_sign =
            |zeros: &Vec<(usize, f64)>| zeros.iter().all(|it| it.1.to_bits() == zeros[0].1.to_bits());
        let zeros = switches.into_values().filter(has_one_sign).flatten();
        self.found.extend(zeros.map(|(offset, zero)| (offset, format!("{:?} | ", -zero))));
    }
}

/// The first token that is no part of the statement that these tokens go on with.
fn end_of_statement(tokens: &[Lexeme]) -> Option<usize> {
    use Token::*;
    let is_among_parameters = |at: usize| {
        let mut rest = tokens[at..].iter().map(|lexeme| &lexeme.token);
        rest.find(|token| !matches!(token, Comma | Identifier(_))) == Some(&Pipe)
            && matches!(tokens[at + 1].token, Identifier(_))
    };
    let mut depth = 0;
    (0..tokens.len()).find(|&at| {
        match tokens[at].token {
            LeftBrace | MapStart | LeftParen | LeftBracket | QuestionBracket => depth += 1,
            RightBrace | RightParen | RightBracket => depth -= 1,
            SemiColon => return depth == 0,
            Comma => return depth == 0 && !is_among_parameters(at),
            _ => {}
        }
        depth < 0
    })
}

/// The cases of an arm of a `switch`, if the tokens begin with them.
fn cases_at(tokens: &[Lexeme]) -> &[Lexeme] {
    use Token::*;
    let is_in_cases = |lexeme: &&Lexeme| {
        let is_literal = matches!(
            lexeme.token,
            IntegerConstant(_) | FloatConstant(_) | StringConstant(_) | CharConstant(_) | True | False | Unit
        );
        is_literal || matches!(lexeme.token, Pipe | ExclusiveRange | InclusiveRange)
    };
    let (cases, rest) = tokens.split_at(tokens.iter().take_while(is_in_cases).count());
    if rest.first().is_some_and(|next| matches!(next.token, DoubleArrow | If)) { cases } else { &[] }
}
