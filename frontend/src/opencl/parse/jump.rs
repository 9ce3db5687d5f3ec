//! Labels, `switch`, and the statements that jump.

use std::collections::BTreeMap;

use refkern_ir::Span;

use super::Parser;
use crate::opencl::{
    lex::{Keyword, Symbol, Symbols, Tok},
    report::{Result, fail},
    tree::{BlockId, Case, Goto, Label, LabelId, Stmt, StmtKind, Switch},
    types::Kind,
};

/// A `switch` whose body is being read.
pub struct OpenSwitch {
    kind: Kind,
    body: BlockId,
    /// The first value of each case and its last, each by its `order`.
    covered: BTreeMap<i128, i128>,
    cases: Vec<Case>,
    default: Option<LabelId>,
}

/// A case's value converted to `kind`, as a number that sorts as that type does.
fn order(value: i128, kind: Kind) -> i128 {
    match kind {
        Kind::Scalar(scalar) if scalar.is_signed() => scalar.sign_extend(value as u64).into(),
        Kind::Scalar(scalar) => value & i128::from(scalar.mask()),
        _ if kind.is_signed() => value,
        _ => value ^ i128::MIN,
    }
}

impl Parser<'_> {
    /// Reads a label, if one is next.
    pub(super) fn label(&mut self) -> Result<bool> {
        let token = self.peek();
        if let Some(Keyword::Case | Keyword::Default) = self.keyword() {
            self.case_label()?;
        } else if self.at_identifier() && self.peek_at(1).kind == Tok::Colon {
            self.next();
            let id = self.named_label(token.text);
            if self.check.unit.labels[id].position.is_some() {
                return fail(
                    token.span,
                    format!("the label '{}' is already defined", self.text(token.text)),
                );
            }
            self.define_label(id, token.span);
        } else {
            return Ok(false);
        }
        self.expect(Tok::Colon).and(Ok(true))
    }

    fn new_label(&mut self, name: Symbol) -> LabelId {
        self.check.unit.labels.push(Label { name, position: None })
    }

    fn named_label(&mut self, name: Symbol) -> LabelId {
        let id = self.function().labels.get(&name).copied().unwrap_or_else(|| self.new_label(name));
        self.function().labels.insert(name, id);
        id
    }

    fn define_label(&mut self, id: LabelId, span: Span) {
        self.check.unit.labels[id].position = Some(self.here());
        self.push(StmtKind::Label(id), span);
    }

    /// A label for this place, which cases in a row share.
    fn label_here(&mut self, span: Span) -> LabelId {
        let block = self.function().block;
        if let Some(&Stmt { kind: StmtKind::Label(id), .. }) =
            self.check.unit.blocks[block].stmts.last()
        {
            return id;
        }
        let id = self.new_label(Symbols::EMPTY);
        self.define_label(id, span);
        id
    }

    fn case_label(&mut self) -> Result<()> {
        let is_default = self.keyword() == Some(Keyword::Default);
        let span = self.next().span;
        let Some(kind) = self.function().switches.last().map(|switch| switch.kind) else {
            return fail(span, "this label is not within a 'switch'");
        };
        let range = if is_default { None } else { Some(self.case_range()?) };
        let (label, span) = (self.label_here(span), self.since(span));
        let function = self.function();
        let Some(switch) = function.switches.last_mut() else { return Ok(()) };
        function.body.cases.push((switch.body, label));
        let is_repeated = match range {
            None => switch.default.replace(label).is_some(),
            Some([first, last]) if order(first, kind) > order(last, kind) => false,
            Some(range) => {
                let [first, last] = range.map(i128::cast_unsigned);
                switch.cases.push(Case { first, last, label });
                let [first, last] = range.map(|value| order(value, kind));
                let below = switch.covered.range(..=last).next_back().map(|(_, &end)| end);
                switch.covered.insert(first, last);
                below.is_some_and(|end| end >= first)
            }
        };
        if is_repeated { fail(span, "the 'switch' already has this case") } else { Ok(()) }
    }

    fn case_range(&mut self) -> Result<[i128; 2]> {
        let (first, span) = self.constant_integer()?;
        if !self.eat(Tok::Ellipsis) {
            return Ok([first; 2]);
        }
        self.check.plain_extension(span, "a range in a 'case'");
        Ok([first, self.constant_integer()?.0])
    }

    pub(super) fn switch_statement(&mut self) -> Result<StmtKind> {
        self.next();
        let value = self.parenthesized(Self::expression)?;
        let value = self.check.promote(value);
        let kind = match self.check.kind(value) {
            kind if kind.is_integer() => kind,
            other => {
                let name = self.check.describe(other);
                return fail(
                    self.check.span(value),
                    format!("'switch' takes an integer, not '{name}'"),
                );
            }
        };
        let (mut cases, mut default) = (Vec::new(), None);
        let body = self.block(|this| {
            let body = this.function().block;
            let open = OpenSwitch {
                kind,
                body,
                covered: BTreeMap::new(),
                cases: Vec::new(),
                default: None,
            };
            this.function().switches.push(open);
            let read = this.body();
            if let Some(closed) = this.function().switches.pop() {
                (cases, default) = (closed.cases, closed.default);
            }
            read
        })?;
        Ok(StmtKind::Switch(Switch { value, cases, default, body }))
    }

    /// `goto`, `break`, `continue` or `return`.
    pub(super) fn jump(&mut self) -> Result<StmtKind> {
        let (keyword, span) = (self.keyword(), self.next().span);
        let (in_loop, in_switch) =
            (self.function().loops > 0, !self.function().switches.is_empty());
        let kind = match keyword {
            Some(Keyword::Break) if in_loop || in_switch => StmtKind::Break,
            Some(Keyword::Break) => {
                return fail(span, "'break' is not within a loop or a 'switch'");
            }
            Some(Keyword::Continue) if in_loop => StmtKind::Continue,
            Some(Keyword::Continue) => return fail(span, "'continue' is not within a loop"),
            Some(Keyword::Goto) => {
                let name = self.identifier()?.text;
                let goto = Goto {
                    label: self.named_label(name),
                    position: self.here(),
                    span: self.since(span),
                };
                let id = self.check.unit.gotos.push(goto);
                self.function().body.gotos.push(id);
                StmtKind::Goto(id)
            }
            _ => self.return_statement(span)?,
        };
        self.expect(Tok::Semicolon).and(Ok(kind))
    }

    fn return_statement(&mut self, span: Span) -> Result<StmtKind> {
        let id = self.function().id;
        let result = self.check.unit.functions[id].result;
        let value = if self.at(Tok::Semicolon) { None } else { Some(self.expression()?) };
        Ok(StmtKind::Return(match (value, result) {
            (None, Kind::Void) => None,
            (None, _) => return fail(span, "this function must return a value"),
            (Some(value), Kind::Void) if self.check.kind(value) == Kind::Void => {
                self.check
                    .plain_extension(span, "an expression after 'return' in a 'void' function");
                Some(value)
            }
            (Some(_), Kind::Void) => return fail(span, "this function returns no value"),
            (Some(value), _) => Some(self.check.convert(value, result)?),
        }))
    }

    pub(super) fn check_labels(&mut self) -> Result<()> {
        let (unit, has_errors) = (&self.check.unit, self.check.report.has_errors());
        let mut gotos = self.function.iter().flat_map(|f| &f.body.gotos).map(|&id| &unit.gotos[id]);
        // After an error, the label may be in a statement that was skipped.
        match gotos.find(|goto| !has_errors && unit.labels[goto.label].position.is_none()) {
            Some(goto) => fail(
                goto.span,
                format!("there is no label '{}'", self.text(unit.labels[goto.label].name)),
            ),
            None => Ok(()),
        }
    }
}
