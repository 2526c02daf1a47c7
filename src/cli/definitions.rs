//! `sprung definitions`: the script reference in the form that editors read, `.d.rhai`.

use super::Outcome;
use super::console::Console;
use super::reference::items;
use crate::script::parts_of;

pub(super) fn show(console: &Console) -> Outcome {
    let mut text = String::from("module static;\n\n/// The world that is running.\nlet world: world;\n\n");
    text.extend(["PI", "TAU", "INF"].map(|name| format!("const {name}: float;\n")));
    let mut module = None;
    for item in items() {
        if let Some(name) = item.section.strip_prefix("std/").filter(|name| module.as_deref() != Some(*name))
        {
            let closing = if module.is_some() { "}\n" } else { "" };
            text += &format!("{closing}\n/// {}\nmodule {name} {{\n", item.doc);
            module = Some(name.to_owned());
            continue;
        }
        for line in item.signatures.iter().flat_map(|signature| declarations(signature)) {
            text += &format!("\n/// {}\n{line};\n", item.doc);
        }
    }
    console.say(text + "}");
    Ok(())
}

/// One for each number of arguments.
fn declarations(signature: &str) -> Vec<String> {
    let (owner, name) = parts_of(signature);
    let (name, this) =
        (name.rsplit("::").next().unwrap_or(name), (!owner.is_empty()).then(|| format!("{owner}: {owner}")));
    let Some((_, list)) = signature.trim_end_matches(')').split_once('(') else {
        return vec![match this {
            _ if signature.contains('[') => format!("fn index get({name}: {name}, key: ?) -> ?"),
            Some(this) => format!("fn get {name}({this}) -> ?"),
            None => format!("const {name}: ?"),
        }];
    };
    let mut forms = vec![Vec::from_iter(this)];
    for param in list.split(',').map(str::trim).filter(|param| !param.is_empty()) {
        // `default` is a keyword.
        let word = if param == "default" { "fallback" } else { param.trim_end_matches('?') };
        let longer = forms.iter().map(|form| [form.clone(), vec![format!("{word}: ?")]].concat());
        forms = forms.iter().filter(|_| param.ends_with('?')).cloned().chain(longer).collect();
    }
    forms.iter().map(|form| format!("fn {name}({}) -> ?", form.join(", "))).collect()
}
