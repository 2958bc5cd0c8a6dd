//! Text to tokens.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::{Error, ErrorKind, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A name in backticks.
    Quoted(&'a str),
    Number(Scalar),
    /// What lies between quotes, with its escapes as they are written.
    Text(&'a str),
    Symbol(&'a str),
    /// A `;`, or a newline outside brackets.
    Break,
    End,
}

const SYMBOLS: [&str; 29] = [
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%", "@", "&", "|", "^",
    "~", "<", ">", "=", "(", ")", "[", "]", ",", ":", "...", ".",
];

/// The tokens of `text` with their places, ending in [`Token::End`].
pub fn tokens(text: &Arc<str>) -> Result<Vec<(Token<'_>, Range<usize>)>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut depth = 0_usize;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let until = |stop: fn(char) -> bool| rest.find(stop).unwrap_or(rest.len());
        let fail =
            |len: usize, message| Error::new(ErrorKind::Syntax, message).at(text, at..at + len);
        let starts_number =
            rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        let (token, len) = match first {
            '#' => (None, until(|c| c == '\n' || c == '\r')),
            '\n' | '\r' if depth == 0 => (Some(Token::Break), 1),
            ';' => (Some(Token::Break), 1),
            '\\' if rest.starts_with("\\\r\n") => (None, 3),
            '\\' if rest.starts_with("\\\n") => (None, 2),
            '`' => match rest[1..].find(['`', '\n']) {
                Some(end) if rest[1 + end..].starts_with('`') => {
                    (Some(Token::Quoted(rest[1..=end].trim())), end + 2)
                }
                _ => return Err(fail(1, "this backtick is never closed".into())),
            },
            '"' | '\'' => match text_length(rest, first) {
                Some(len) => (Some(Token::Text(&rest[1..len - 1])), len),
                None => return Err(fail(1, "this quote is never closed".into())),
            },
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            _ if starts_number => {
                let len = number_length(rest);
                (Some(Token::Number(number(&rest[..len]).map_err(|why| fail(len, why))?)), len)
            }
            _ if first.is_alphabetic() || first == '_' => {
                let len = until(|c| !c.is_alphanumeric() && c != '_');
                (Some(Token::Word(&rest[..len])), len)
            }
            _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => (Some(Token::Symbol(symbol)), symbol.len()),
                None => return Err(fail(first.len_utf8(), unexpected(first))),
            },
        };
        match first {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        tokens.extend(token.map(|token| (token, at..at + len)));
        at += len;
    }
    let end = tokens.last().map_or(0, |(_, span)| span.end);
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

fn unexpected(character: char) -> String {
    let advice = match character {
        '!' => "; `~` is not",
        '“' | '”' | '‘' | '’' => "; a text needs straight quotes",
        _ => "",
    };
    format!("unexpected character {character:?}{advice}")
}

/// The length of the quoted text at the start of `text`, if its line has the closing `quote`.
fn text_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\n') => return None,
            (_, '\\') => _ = characters.next(),
            (at, character) if character == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// The text that a [`Token::Text`] stands for, unless it has an unknown escape.
pub fn unescaped(written: &str) -> Option<String> {
    let mut text = String::new();
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                plain @ ('\\' | '"' | '\'') => plain,
                _ => return None,
            },
            plain => plain,
        });
    }
    Some(text)
}

/// The length of everything that looks like part of the number at the start of `text`.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let inside = |i: usize| match bytes[i] {
        b'+' | b'-' => !hexadecimal && matches!(bytes[i - 1], b'e' | b'E'),
        other => other.is_ascii_alphanumeric() || matches!(other, b'.' | b'_'),
    };
    (1..bytes.len()).find(|&i| !inside(i)).unwrap_or(bytes.len())
}

fn number(text: &str) -> std::result::Result<Scalar, String> {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match plain.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, plain.as_str()),
    };
    if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
        let too_large = |_| "this integer is too large; write it as a float, such as 1e40".into();
        return i128::from_str_radix(digits, radix).map(Scalar::Int).map_err(too_large);
    }
    let value = match plain.strip_suffix('j') {
        Some(imaginary) => imaginary.parse().map(|im| Scalar::Complex(0.0, im)),
        None => plain.parse().map(Scalar::Float),
    };
    value.map_err(|_| "this is not a number; a product needs its `*`".into())
}
