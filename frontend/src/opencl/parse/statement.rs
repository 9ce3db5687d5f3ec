//! Blocks, `if` and loops.

use refkern_ir::Span;

use super::Parser;
use crate::opencl::{
    lex::{Keyword, Tok},
    report::{Result, fatal},
    tree::{Block, BlockId, Expr, Loop, Position, Stmt, StmtKind},
};

impl Parser<'_> {
    /// Where the statement being read will go.
    pub(super) fn here(&mut self) -> Position {
        let block = self.function().block;
        Position { block, index: self.check.unit.blocks[block].stmts.len() }
    }

    pub(super) fn push(&mut self, kind: StmtKind, span: Span) {
        let block = self.function().block;
        self.check.unit.blocks[block].stmts.push(Stmt { kind, span });
    }

    /// Applies a rule in a new block and scope.
    pub(super) fn block(&mut self, rule: impl FnOnce(&mut Self) -> Result<()>) -> Result<BlockId> {
        let parent = self.here();
        let block = self.check.unit.blocks.push(Block { parent: Some(parent), ..Block::default() });
        self.function().block = block;
        let read = self.nested(|this| this.scoped(rule));
        self.function().block = parent.block;
        read.and(Ok(block))
    }

    pub(super) fn braced_statements(&mut self) -> Result<()> {
        let open = self.peek().span;
        self.expect(Tok::LBrace)?;
        while !self.eat(Tok::RBrace) {
            if self.at(Tok::End) {
                return fatal(open, "this '{' is never closed");
            }
            self.recovering(Self::statement)?;
        }
        Ok(())
    }

    /// The body of an `if`, a loop or a `switch`.
    pub(super) fn body(&mut self) -> Result<()> {
        if self.at(Tok::LBrace) {
            return self.braced_statements();
        } else if self.at_declaration() {
            self.check
                .plain_extension(self.peek().span, "a declaration as the body of a statement");
        }
        self.statement()
    }

    fn at_declaration(&self) -> bool {
        self.starts_type(self.past_attributes(0)) || self.keyword() == Some(Keyword::StaticAssert)
    }

    /// A statement or a declaration, with its labels.
    fn statement(&mut self) -> Result<()> {
        while self.label()? {
            if self.at(Tok::RBrace) || self.at_declaration() {
                self.check.plain_extension(self.peek().span, "a label with no statement after it");
            }
            if self.at(Tok::RBrace) {
                return Ok(());
            }
        }
        if self.at_declaration() {
            return self.declaration();
        }
        self.skip_attributes()?;
        let span = self.peek().span;
        let kind = match self.keyword() {
            Some(Keyword::If) => self.if_statement()?,
            Some(Keyword::Switch) => self.switch_statement()?,
            Some(Keyword::While) => self.while_statement()?,
            Some(Keyword::Do) => self.do_statement()?,
            Some(Keyword::For) => StmtKind::Block(self.block(Self::for_statement)?),
            Some(Keyword::Goto | Keyword::Break | Keyword::Continue | Keyword::Return) => {
                self.jump()?
            }
            _ if self.at(Tok::LBrace) => StmtKind::Block(self.block(Self::braced_statements)?),
            _ => return self.expression_statement(),
        };
        self.push(kind, span);
        Ok(())
    }

    fn expression_statement(&mut self) -> Result<()> {
        if !self.at(Tok::Semicolon) {
            let expr = self.expression()?;
            let expr = self.check.operand(expr)?;
            self.push(StmtKind::Expr(expr), self.check.span(expr));
        }
        self.expect(Tok::Semicolon)
    }

    fn condition(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.check.truth(expr)
    }

    /// A chain of `else if` is read in a loop, so that its length does not count as nesting.
    fn if_statement(&mut self) -> Result<StmtKind> {
        let mut arms = Vec::new();
        while self.eat_keyword(Keyword::If) {
            arms.push((self.parenthesized(Self::condition)?, self.block(Self::body)?));
            if !self.eat_keyword(Keyword::Else) {
                return Ok(StmtKind::If { arms, otherwise: None });
            }
        }
        Ok(StmtKind::If { arms, otherwise: Some(self.block(Self::body)?) })
    }

    fn loop_body(&mut self) -> Result<BlockId> {
        self.function().loops += 1;
        let body = self.block(Self::body);
        self.function().loops -= 1;
        body
    }

    fn while_statement(&mut self) -> Result<StmtKind> {
        self.next();
        let before = Some(self.parenthesized(Self::condition)?);
        Ok(StmtKind::Loop(Loop { before, body: self.loop_body()?, step: None, after: None }))
    }

    fn do_statement(&mut self) -> Result<StmtKind> {
        self.next();
        let body = self.loop_body()?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("'while'");
        }
        let after = Some(self.parenthesized(Self::condition)?);
        self.expect(Tok::Semicolon)?;
        Ok(StmtKind::Loop(Loop { before: None, body, step: None, after }))
    }

    /// Fills the current block with the first clause and then the loop.
    fn for_statement(&mut self) -> Result<()> {
        let span = self.next().span;
        self.expect(Tok::LParen)?;
        if let Some(Keyword::Typedef | Keyword::Extern | Keyword::Static) = self.keyword() {
            self.check.plain_extension(self.peek().span, "a storage class in a 'for'");
        }
        if self.at_declaration() {
            self.declaration()?
        } else {
            self.expression_statement()?
        }
        let before = if self.at(Tok::Semicolon) { None } else { Some(self.condition()?) };
        self.expect(Tok::Semicolon)?;
        let step = if self.at(Tok::RParen) { None } else { Some(self.expression()?) };
        let step = step.map(|step| self.check.operand(step)).transpose()?;
        self.expect(Tok::RParen)?;
        let body = self.loop_body()?;
        self.push(StmtKind::Loop(Loop { before, body, step, after: None }), span);
        Ok(())
    }
}
