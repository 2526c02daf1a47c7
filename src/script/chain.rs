//! A chain of properties, indices and methods, such as `a.b[i].c()`, as a list.

use rhai::{ASTFlags, ASTNode, Expr, FnCallExpr, Stmt};

pub(super) struct Chain<'a> {
    pub root: &'a Expr,
    pub links: Vec<Link<'a>>,
}

pub(super) struct Link<'a> {
    /// The property, the method call or the index.
    pub item: &'a Expr,
    pub is_index: bool,
    /// Written with `?.` or `?[`.
    pub is_optional: bool,
}

impl<'a> Link<'a> {
    pub fn property(&self) -> Option<&'a str> {
        if let Expr::Property(property, _) = self.item { Some(&property.2) } else { None }
    }

    pub fn method(&self) -> Option<&'a FnCallExpr> {
        if let Expr::MethodCall(call, _) = self.item { Some(call) } else { None }
    }
}

/// Chains nest to the right: `a.b[i]` is `Dot(a, Index(b, i))`. `BREAK` marks a right side that is one
/// whole index, as in `a[m.i]`.
fn rest_of(node: &Expr) -> Option<&Expr> {
    let (Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _)) = node else { return None };
    (matches!(parts.rhs, Expr::Dot(..) | Expr::Index(..)) && !flags.contains(ASTFlags::BREAK))
        .then_some(&parts.rhs)
}

fn first_of(node: &Expr) -> &Expr {
    if let Expr::Dot(parts, ..) | Expr::Index(parts, ..) = node { &parts.lhs } else { node }
}

impl<'a> Chain<'a> {
    /// Any other expression is a root without links.
    pub fn of(expr: &'a Expr) -> Self {
        let (mut links, mut next) = (Vec::new(), Some(expr));
        while let Some(node @ (Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _))) = next {
            next = rest_of(node);
            links.push(Link {
                item: next.map_or(&parts.rhs, first_of),
                is_index: matches!(node, Expr::Index(..)),
                is_optional: flags.contains(ASTFlags::NEGATED),
            });
        }
        Self { root: first_of(expr), links }
    }

    /// The whole chain at the end of a path through the tree, and the statement that assigns to it.
    pub fn at_end_of(path: &[ASTNode<'a>]) -> Option<(Self, Option<&'a rhai::OpAssignment>)> {
        let (&ASTNode::Expr(expr @ (Expr::Dot(..) | Expr::Index(..))), outer) = path.split_last()? else {
            return None;
        };
        match outer.last().copied() {
            Some(ASTNode::Expr(parent)) if rest_of(parent).is_some_and(|rest| std::ptr::eq(rest, expr)) => {
                None
            }
            Some(ASTNode::Stmt(Stmt::Assignment(parts))) if std::ptr::eq(&parts.1.lhs, expr) => {
                Some((Self::of(expr), Some(&parts.0)))
            }
            _ => Some((Self::of(expr), None)),
        }
    }
}

/// The pointer and the captured variables of a closure literal. With captures it is the block
/// `{ share variables; curry(pointer, variables) }`.
pub(super) fn closure_literal(expr: &Expr) -> Option<(&Expr, &[Expr])> {
    match expr {
        Expr::DynamicConstant(value, _) if value.is_fnptr() => Some((expr, &[])),
        Expr::Stmt(block)
            if let [Stmt::Share(_), Stmt::Expr(curry)] = block.statements()
                && let Expr::FnCall(call, _) = &**curry =>
        {
            call.args.split_first()
        }
        _ => None,
    }
}
