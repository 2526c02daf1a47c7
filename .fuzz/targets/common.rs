//! What the fuzz targets share.

use std::time::Duration;

use sprung::{Budget, Embedding};

/// Tight, so that a timeout or a full memory is a hole in the budgets.
pub fn embedding() -> Embedding {
    let budget =
        Budget::default().operations(300_000).steps(300).memory(256 << 20).time(Duration::from_millis(500));
    Embedding::new().budget(budget)
}

/// Choices that follow the fuzzer's bytes, and are all 0 after their end.
pub struct Dice<'a>(pub &'a [u8]);

impl Dice<'_> {
    pub fn roll(&mut self, sides: usize) -> usize {
        let (bytes, rest) = self.0.split_at(self.0.len().min(if sides > 256 { 2 } else { 1 }));
        self.0 = rest;
        bytes.iter().fold(0, |number, &byte| 256 * number + usize::from(byte)) % sides
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.roll(items.len())]
    }

    /// A leaf, or a template with an expression for each `@`.
    pub fn expression(&mut self, leaves: &[&str], templates: &[&str], depth: usize) -> String {
        if depth == 0 || self.roll(3) == 0 {
            return self.pick(leaves).into();
        }
        let mut parts = self.pick(templates).split('@');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| {
            format!("{text}({}){part}", self.expression(leaves, templates, depth - 1))
        })
    }
}

/// Shows a finding's script when it is run again with `SHOW=1`.
pub fn show(text: &str) {
    if std::env::var_os("SHOW").is_some() {
        eprintln!("{text}");
    }
}
