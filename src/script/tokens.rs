//! A script's tokens, for what its syntax tree does not show.

use rhai::{Engine, Token};

use crate::source::Source;

pub(super) struct Lexeme {
    pub token: Token,
    /// The byte at which it starts.
    pub offset: usize,
}

/// The tokens of `text`, which has the layout of `source`, up to the first that is malformed.
pub(super) fn scan(engine: &Engine, source: &Source, text: &str) -> Vec<Lexeme> {
    let inputs = [text];
    let (tokens, control) = engine.lex(&inputs);
    // For each open brace, whether it began a `${..}` in a string.
    let mut braces = Vec::new();
    let mut lexemes: Vec<Lexeme> = Vec::new();
    // (line, column, byte) of the last token, so that a long line is walked once.
    let mut last = (0, 1, 0);
    for (token, position) in tokens {
        match token {
            Token::EOF => break,
            Token::LeftBrace | Token::MapStart => {
                braces
                    .push(matches!(lexemes.last(), Some(Lexeme { token: Token::InterpolatedString(_), .. })));
            }
            Token::RightBrace if braces.pop() == Some(true) => control.borrow_mut().is_within_text = true,
            _ => {}
        }
        let (line, column) = (position.line().unwrap_or(1), position.position().unwrap_or(1));
        let ahead = (line == last.0 && column >= last.1)
            .then(|| source.text[last.2..].char_indices().nth(column - last.1));
        let offset = ahead.flatten().map_or_else(|| source.offset(line, column), |(at, _)| last.2 + at);
        last = (line, column, offset);
        let is_malformed = matches!(token, Token::LexError(_));
        lexemes.push(Lexeme { token, offset });
        if is_malformed {
            break;
        }
    }
    lexemes
}

/// The names in a script that stand before a token that `follows` accepts.
pub(super) fn names_before(source: &Source, follows: impl Fn(&Token) -> bool) -> Vec<String> {
    let name = |pair: &[Lexeme]| match &pair[0].token {
        Token::Identifier(name) if follows(&pair[1].token) => Some(name.to_string()),
        _ => None,
    };
    scan(&Engine::new_raw(), source, &source.text).windows(2).filter_map(name).collect()
}

/// The paths that a script spells out for `import`, `mesh` and `read_csv`.
#[cfg(feature = "cli")]
pub(crate) fn files_named(source: &Source) -> Vec<String> {
    let path = |three: &[Lexeme]| match [0, 1, 2].map(|at| &three[at].token) {
        [Token::Import, Token::StringConstant(path), _] => {
            Some(format!("{}.rhai", path.trim_end_matches(".rhai")))
        }
        [Token::Identifier(name), _, Token::StringConstant(path)]
            if ["mesh", "read_csv"].contains(&name.as_str()) =>
        {
            Some(path.to_string())
        }
        _ => None,
    };
    scan(&Engine::new_raw(), source, &source.text).windows(3).filter_map(path).collect()
}

/// Whether more lines must follow: a bracket, a string or a comment is open, or an operator waits.
#[cfg(feature = "cli")]
pub(crate) fn is_unfinished(text: &str) -> bool {
    use Token::*;
    // An open comment swallows the last line, which a finished input leaves as a token.
    let source = Source::new("", &format!("{text}\n;"));
    let mut lexemes = scan(&Engine::new_raw(), &source, &source.text);
    match lexemes.pop() {
        Some(Lexeme { token: SemiColon, offset }) if offset + 1 == source.text.len() => {}
        // Only a string in backticks may span lines.
        Some(Lexeme { token: LexError(cause), .. }) => {
            return *cause == rhai::LexError::UnterminatedString && text.matches('`').count() % 2 == 1;
        }
        _ => return true,
    }
    let mut depth = 0usize;
    for lexeme in &lexemes {
        match lexeme.token {
            LeftBrace | MapStart | LeftParen | LeftBracket | QuestionBracket => depth += 1,
            RightBrace | RightParen | RightBracket if depth == 0 => return false,
            RightBrace | RightParen | RightBracket => depth -= 1,
            _ => {}
        }
    }
    let waits = |lexeme: &Lexeme| {
        lexeme.token.precedence().is_some()
            || matches!(lexeme.token, Equals | Period | Else)
            || lexeme.token.is_op_assignment()
    };
    depth > 0 || lexemes.last().is_some_and(waits)
}
