//! XML as a tree whose elements know their lines. Like the robotics tools, it takes undeclared prefixes and any comment.

use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Vec3;
use crate::platform::{budget, files};
use crate::source::{Location, Source};

struct Node {
    name: String,
    attributes: Vec<(String, String)>,
    children: Vec<usize>,
    text: String,
    at: Location,
}

/// The first node is the root.
pub(crate) struct Xml(Vec<Node>);

#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    xml: &'a Xml,
    index: usize,
}

impl Xml {
    pub fn read(path: &Path) -> Result<Self> {
        let mut xml = Self(Vec::new());
        xml.append(path).map(|_| xml)
    }

    pub fn root(&self) -> Element<'_> {
        Element { xml: self, index: 0 }
    }

    /// Gives the place of the file's root. What follows that element is ignored.
    fn append(&mut self, path: &Path) -> Result<usize> {
        let source = Source::new(path.display().to_string(), &files::loose_text(&files::read_bytes(path)?));
        let fault = |why: String, at: Location| {
            Error::new(ErrorKind::Syntax, format!("cannot read `{}`: {why}", path.display())).at(at)
        };
        let (mut reader, mut open, root) =
            (Reader::from_str(&source.text), Vec::<usize>::new(), self.0.len());
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        loop {
            let at = Location::new(&source, reader.buffer_position() as usize);
            match reader.read_event().map_err(|cause| {
                fault(cause.to_string(), Location::new(&source, reader.error_position() as usize))
            })? {
                Event::Start(tag) => {
                    budget::reserve(
                        if self.0.len().is_power_of_two() { self.0.len() } else { 0 },
                        4 * size_of::<Node>(),
                    )?;
                    let (index, attributes) =
                        (self.0.len(), attributes_of(&tag).map_err(|why| fault(why, at.clone()))?);
                    open.last().into_iter().for_each(|&parent| self.0[parent].children.push(index));
                    self.0.push(Node {
                        name: tag.name().0.into(),
                        attributes,
                        children: Vec::new(),
                        text: String::new(),
                        at,
                    });
                    open.push(index);
                }
                Event::End(_) if open.pop() == Some(root) => return Ok(root),
                Event::Text(text) => {
                    open.last().into_iter().for_each(|&node| self.0[node].text += &text.xml10_content())
                }
                Event::Eof => {
                    return Err(match open.last().map(|&node| &self.0[node]) {
                        Some(node) => fault(
                            format!("it is cut short, and this `<{}>` is never closed", node.name),
                            node.at.clone(),
                        )
                        .with_help("copy the whole file again"),
                        None => fault("it holds no XML element".into(), at),
                    });
                }
                _ => {}
            }
        }
    }

    /// Replaces each element of this name by the children of the root of the file that `find` gives for it.
    pub fn include(
        &mut self,
        name: &str,
        mut find: impl FnMut(Element) -> Result<std::path::PathBuf>,
    ) -> Result<()> {
        let mut pending = vec![0];
        while let Some(parent) = pending.pop() {
            let mut left = std::mem::take(&mut self.0[parent].children);
            left.reverse();
            while let Some(index) = left.pop() {
                if self.0[index].name != name {
                    self.0[parent].children.push(index);
                    pending.push(index);
                    continue;
                }
                let at = self.0[index].at.clone();
                let root = find(Element { xml: self, index })
                    .and_then(|path| self.append(&path))
                    .map_err(|error| error.at(at))?;
                left.extend(self.0[root].children.iter().rev());
            }
        }
        Ok(())
    }
}

fn attributes_of(tag: &BytesStart) -> Result<Vec<(String, String)>, String> {
    let mut all = tag.attributes();
    let pair = |it: quick_xml::events::attributes::Attribute| {
        let value = it.normalized_value(XmlVersion::Implicit1_0).unwrap_or(it.value.clone());
        (it.key.0.to_owned(), value.into_owned())
    };
    all.with_checks(false)
        .map(|it| it.map(pair).map_err(|cause| format!("in `<{}>`, {cause}", tag.name().0)))
        .collect()
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.xml.0[self.index]
    }

    pub fn name(self) -> &'a str {
        &self.node().name
    }

    pub fn text(self) -> &'a str {
        &self.node().text
    }

    pub fn at(self) -> Location {
        self.node().at.clone()
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.node().children.iter().map(move |&index| Self { index, ..self })
    }

    pub fn all(self, name: &str) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.all(name).next()
    }

    /// Itself, and all within it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.children().rev())))
    }

    pub fn get(self, attribute: &str) -> Option<&'a str> {
        self.node().attributes.iter().find(|it| it.0 == attribute).map(|it| it.1.trim())
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.at())
    }

    pub fn required(self, attribute: &str) -> Result<&'a str> {
        self.get(attribute)
            .ok_or_else(|| self.error(format!("this `<{}>` lacks its `{attribute}`", self.name())))
    }

    /// The numbers in an attribute or a text, which is called `what`.
    pub fn parse(self, what: &str, text: &str) -> Result<Vec<f64>> {
        let number = |word: &str| {
            // As typed by hand: `0.07, 0` and `-1.57.`
            let bare = word.strip_suffix(',').or(word.strip_suffix('.')).unwrap_or(word);
            bare.parse().ok().filter(|x: &f64| !x.is_nan()).ok_or_else(|| {
                let error = self.error(format!("`{what}` must hold numbers, and `{word}` is none"));
                match () {
                    _ if text.contains('$') => unexpanded(self),
                    _ if word.contains(',') => {
                        error.with_help("write decimal points, and put spaces between the numbers")
                    }
                    _ => error.with_help("write plain numbers, with spaces between them"),
                }
            })
        };
        text.split_whitespace().map(number).collect()
    }

    pub fn list(self, attribute: &str) -> Result<Option<Vec<f64>>> {
        self.get(attribute)
            .filter(|text| !text.is_empty())
            .map(|text| self.parse(attribute, text))
            .transpose()
    }

    /// They must be finite. After three may come a stray 0, or the last again.
    pub fn numbers<const N: usize>(self, attribute: &str) -> Result<Option<[f64; N]>> {
        let whole = |mut found: Vec<f64>| {
            if N == 3 && matches!(found[..], [_, _, last, again] if again == last || again == 0.0) {
                found.pop();
            }
            crate::check::all_finite(attribute, &found).map_err(|error| error.at(self.at()))?;
            let wanted = crate::text::count(N, "number");
            found.try_into().map_err(|found: Vec<f64>| {
                self.error(format!("`{attribute}` must hold {wanted}, not {}", found.len()))
            })
        };
        self.list(attribute)?.map(whole).transpose()
    }

    pub fn number(self, attribute: &str) -> Result<Option<f64>> {
        Ok(self.numbers(attribute)?.map(|[number]| number))
    }

    pub fn vector(self, attribute: &str) -> Result<Option<Vec3>> {
        Ok(self.numbers::<3>(attribute)?.map(Vec3::from))
    }
}

/// For an element that shows a file to be a template.
pub(crate) fn unexpanded(element: Element) -> Error {
    element
        .error("this file is a xacro, whose macros have yet to be expanded")
        .with_help("run `xacro robot.xacro > robot.urdf`, and load that")
}
