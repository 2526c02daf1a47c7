//! Statements: blocks, branches and loops.

use rhai::{ASTFlags, Dynamic, Expr, FlowControl, Ident, Scope, Stmt};

use super::value::{Val, Variable};
use super::{Flow, Lowerer, Stop, decline};
use crate::error::Error;
use crate::kernel::Truth;

/// No loop that compiles has more turns, and one whose end is not known stops being tried here.
const MAX_TURNS: usize = 100_000;
const MAX_OPEN_TURNS: usize = 256;

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt]) -> Flow<Val> {
        self.scoped(|this| statements.iter().try_fold(Val::Unit, |_, statement| this.statement(statement)))
    }

    fn statement(&mut self, statement: &Stmt) -> Flow<Val> {
        let flow = self.spend(1).and_then(|()| self.evaluate_statement(statement));
        self.at(statement.position(), flow)
    }

    fn evaluate_statement(&mut self, statement: &Stmt) -> Flow<Val> {
        match statement {
            Stmt::Noop(_) => Ok(Val::Unit),
            Stmt::Expr(expr) => self.expr(expr),
            Stmt::FnCall(call, _) => self.call(call),
            Stmt::Block(block) => self.block(block.statements()),
            Stmt::Var(parts, flags, _) => {
                let value = self.expr(&parts.1)?;
                self.declare(&parts.0, value, flags.contains(ASTFlags::CONSTANT));
                Ok(Val::Unit)
            }
            Stmt::Assignment(parts) => {
                let value = self.expr(&parts.1.rhs)?;
                self.assign(&parts.1.lhs, parts.0.get_op_assignment_info().map(|info| info.5), value)
            }
            Stmt::If(flow, _) => {
                let condition = self.test(&flow.expr)?;
                self.branch(condition, &mut |this, holds| {
                    this.block(if holds { &flow.body } else { &flow.branch }.statements())
                })
            }
            Stmt::Switch(parts, _) => self.switch(&parts.0, &parts.1),
            Stmt::For(parts, _) => self.for_loop(&parts.0, parts.1.as_ref(), &parts.2),
            Stmt::While(flow, _) => self.open_loop(flow, None),
            Stmt::Do(flow, flags, _) => self.open_loop(flow, Some(!flags.contains(ASTFlags::NEGATED))),
            Stmt::BreakLoop(value, flags, _) => {
                let value = value.as_ref().map_or(Ok(Val::Unit), |value| self.expr(value))?;
                self.leave_loop(!flags.contains(ASTFlags::BREAK), value)
            }
            Stmt::Return(_, flags, _) if flags.contains(ASTFlags::BREAK) => self.throw(),
            Stmt::Return(value, ..) => {
                let value = value.as_ref().map_or(Ok(Val::Unit), |value| self.expr(value))?;
                let exit = self.exit(value)?;
                self.frame.returns.push(exit);
                Err(Stop::Left)
            }
            Stmt::TryCatch(..) => decline("it uses `try`"),
            Stmt::Import(..) => {
                Err(Error::invalid("it imports a module").with_help("import at the top of the script").into())
            }
            _ => decline("it uses a statement that the compiler does not know"),
        }
    }

    pub(super) fn declare(&mut self, name: &Ident, value: Val, is_const: bool) {
        let variable = Variable { is_const, ..self.new_variable(value, false) };
        self.frame.variables.push((name.name.clone(), variable));
    }

    pub(super) fn test(&mut self, expr: &Expr) -> Flow<Truth> {
        let value = self.expr(expr)?;
        self.condition(value)
    }

    fn leave_loop(&mut self, is_continue: bool, value: Val) -> Flow<Val> {
        let exit = self.exit(value)?;
        let Some(exits) = self.frame.loops.last_mut() else { return decline("it breaks outside a loop") };
        exits[usize::from(is_continue)].push(exit);
        Err(Stop::Left)
    }

    /// Runs `turn` until every path has left the loop, or `turn` says that it was the last.
    fn unroll(&mut self, mut turn: impl FnMut(&mut Self) -> Flow<bool>) -> Flow<Val> {
        self.frame.loops.push(Default::default());
        let ended = self.scoped(|this| {
            while this.spend(1).and_then(|()| turn(this))? {}
            Ok(Val::Unit)
        });
        let [breaks, _] = self.frame.loops.pop().unwrap_or_default();
        self.meet_with(breaks, ended)
    }

    /// One turn, with the paths that `continue` joined in at its end. As in Rhai, they skip the test
    /// of a `do` loop, which goes on while that gives `do_while`.
    pub(super) fn loop_body(&mut self, flow: &FlowControl, do_while: Option<bool>) -> Flow<()> {
        self.scoped(|this| {
            let ended = this
                .block(flow.body.statements())
                .and_then(|_| do_while.map_or(Ok(Val::Unit), |wanted| this.leave_unless(&flow.expr, wanted)));
            let continues =
                this.frame.loops.last_mut().map(|exits| std::mem::take(&mut exits[1])).unwrap_or_default();
            this.meet_with(continues, ended).map(drop)
        })
    }

    fn for_loop(&mut self, item: &Ident, counter: Option<&Ident>, flow: &FlowControl) -> Flow<Val> {
        let source = self.expr(&flow.expr)?;
        self.for_each_kind(source, &mut |this, source| {
            if let Some(each) = this.each_of(&source) {
                return this.reduce_loop(&each, (item, counter), flow);
            }
            let mut items = this.items_of(source)?.into_iter().enumerate();
            this.scoped(|this| {
                // One variable for all turns, as in Rhai: closures that capture it share it.
                let first = this.slots.len();
                [item].into_iter().chain(counter).for_each(|name| this.declare(name, Val::Unit, false));
                this.unroll(|this| {
                    let Some((index, value)) = items.next() else { return Ok(false) };
                    this.slots[first] = value;
                    if counter.is_some() {
                        this.slots[first + 1] = Val::int(index);
                    }
                    this.loop_body(flow, None).map(|()| true)
                })
            })
        })
    }

    fn items_of(&mut self, source: Val) -> Flow<Vec<Val>> {
        let iterable = match self.open(source)? {
            Val::Array(items) => return Ok(items.to_vec()),
            Val::Opaque(range) => Dynamic::clone(&range),
            Val::Text(text) => text.into(),
            other => return decline(format!("it loops over {}", other.describe())),
        };
        let items: rhai::Array = match iterable.clone().try_cast::<std::ops::Range<i64>>() {
            Some(range) => range.take(MAX_TURNS).map(Dynamic::from).collect(),
            None => {
                // Rhai keeps its other iterators private, so it runs the loop itself.
                let script = format!(
                    "let all = []; for item in iterable {{ all.push(item); if all.len == {MAX_TURNS} {{ break; }} }} all"
                );
                let mut scope = Scope::new();
                scope.push_dynamic("iterable", iterable);
                let all = self.closure.runtime.engine.eval_with_scope(&mut scope, &script);
                all.or_else(|error| decline(error.to_string()))?
            }
        };
        self.spend(if items.len() == MAX_TURNS { usize::MAX } else { 0 })?;
        Ok(items.into_iter().map(|item| self.constant(item, &[])).collect())
    }

    fn leave_unless(&mut self, test: &Expr, wanted: bool) -> Flow<Val> {
        // A `break` in the test belongs to the loop around this one.
        let own = self.frame.loops.pop();
        let holds = self.test(test);
        self.frame.loops.extend(own);
        self.branch(holds?, &mut |this, holds| {
            if holds == wanted { Ok(Val::Unit) } else { this.leave_loop(false, Val::Unit) }
        })
    }

    /// `while`, `loop` and `do`. They compile if they end for reasons that are known now.
    fn open_loop(&mut self, flow: &FlowControl, do_while: Option<bool>) -> Flow<Val> {
        self.unroll(|this| {
            if do_while.is_none() && !matches!(flow.expr, Expr::Unit(_)) {
                this.leave_unless(&flow.expr, true)?;
            }
            let breaks = this.frame.loops.last().map_or(0, |exits| exits[0].len());
            if breaks.max(this.frame.returns.len()) > MAX_OPEN_TURNS {
                let error = Error::invalid("the number of turns of this loop depends on the state");
                let help = "give it a bound: `for turn in 0..20 { if done { break; } .. }`";
                return Err(error.with_help(help).into());
            }
            this.loop_body(flow, do_while).map(|()| true)
        })
    }
}
