//! Calls: which function or built-in a name stands for.

use std::mem;

use super::{Parser, scope::Meaning};
use crate::opencl::{
    builtins::{Builtin, Call},
    check::{Rank, best_candidate},
    lex::Token,
    report::{Result, fail},
    tree::{Expr, ExprKind, FunctionId},
};

impl Parser<'_> {
    pub(super) fn call(&mut self, name: Token) -> Result<Expr> {
        let text = self.text(name.text);
        let overloads = match self.scopes.ordinary.get(name.text) {
            Some(Meaning::Functions(overloads)) => overloads.clone(),
            Some(_) => return fail(name.span, format!("'{text}' is not a function")),
            None => return self.undeclared_call(name),
        };
        let args = self.arguments()?;
        let call = Call { name: text, args: &args, span: self.since(name.span) };
        if let [only] = overloads[..]
            && !self.check.unit.functions[only].is_overloadable
        {
            return self.call_function(only, call);
        }
        // Overloads of a built-in's name add to it.
        let viable = self.check.viable(&overloads, &args);
        let is_close = viable.iter().any(|(_, ranks)| ranks.iter().all(|&r| r <= Rank::Generic));
        if !is_close && let Some(builtin) = self.check.builtin(text) {
            let result = self.check.call_builtin(builtin, call);
            if result.is_ok() || viable.is_empty() {
                return result;
            }
        }
        let chosen = self.check.chosen(best_candidate(viable), text, &args, call.span)?;
        self.call_function(chosen, call)
    }

    fn call_function(&mut self, function: FunctionId, call: Call) -> Result<Expr> {
        if self.function.is_some() {
            self.function().body.calls.push(function);
        }
        let called = self.check.call(function, call.args, call.span);
        let is_defined = self.check.unit.functions[function].body.is_some();
        match (self.check.builtin(call.name).filter(|_| !is_defined), called) {
            (None, called) => called,
            (Some(builtin), Ok(called)) => Ok(self.redeclared(builtin, called, call)),
            (Some(builtin), Err(error)) => self.check.call_builtin(builtin, call).or(Err(error)),
        }
    }

    /// Lets the built-in stand in for the function that is `called`, which may never be defined.
    fn redeclared(&mut self, builtin: Builtin, called: Expr, call: Call) -> Expr {
        let ExprKind::Call(function, ref args) = self.check.unit.nodes[called].kind else {
            return called;
        };
        let (args, result) = (args.clone(), self.check.kind(called));
        // What is doubtful in the built-in's call is not the program's fault if it has a
        // definition.
        let report = mem::take(self.check.report);
        let value = self.check.call_builtin(builtin, Call { args: &args, ..call });
        let value = value.and_then(|value| self.check.cast(value, result, call.span));
        *self.check.report = report;
        let Ok(builtin) = value else { return called };
        self.check.value(
            ExprKind::Redeclared { function, call: called, builtin },
            result,
            call.span,
        )
    }

    fn undeclared_call(&mut self, name: Token) -> Result<Expr> {
        let text = self.text(name.text);
        if crate::opencl::builtins::has_one_meaning(text) {
            self.check.plain_extension(name.span, format_args!("'{text}'"));
        } else if text.starts_with("__builtin_") {
            self.check.extension(name.span, format_args!("'{text}'"));
        }
        if let Some(rule) = Self::special_form(text) {
            return self.parenthesized(|this| rule(this, name.span));
        }
        let Some(builtin) = self.check.builtin(text) else {
            return self.undeclared(text, name.span);
        };
        let args = self.arguments()?;
        self.check
            .call_builtin(builtin, Call { name: text, args: &args, span: self.since(name.span) })
    }
}
