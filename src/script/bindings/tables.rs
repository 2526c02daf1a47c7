//! Tables in CSV files.

use std::path::PathBuf;

use encoding_rs::Encoding;
use rhai::{Array, Dynamic, Map};

use crate::error::{Error, Result};
use crate::io::table::{self, Cell, Decimal, Dialect};
use crate::model::Value;
use crate::platform::{budget, files};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::running;

pub(super) fn register(api: &mut Api) {
    api.section("Tables");
    api.function(
        "read_csv(path, options?)",
        "A map for each row, by its header in lower case, with numbers as numbers and `()` for an empty cell. `#{delimiter, decimal, header, encoding}` set the format where the file is ambiguous.",
        read,
    );
    api.function(
        "write_csv(path, rows, options?)",
        "Writes an array of maps, or of arrays. A vector takes three columns. `#{columns}` lists the keys in order; for arrays it is the header.",
        write,
    );
}

fn dialect(options: Dynamic) -> Result<Dialect> {
    let mut options = OptionMap::new(options, &["delimiter", "decimal", "header", "encoding"])?;
    let delimiter = |name: &str, value: &Dynamic| match value.to_string().as_bytes() {
        &[byte] if byte.is_ascii_punctuation() && byte != b'"' || b" \t".contains(&byte) => Ok(byte),
        _ => Err(convert::mismatch(name, "one character, such as \";\"", value)),
    };
    let encoding = |name: &str, value: &Dynamic| {
        Encoding::for_label_no_replacement(convert::string(name, value)?.as_bytes()).ok_or_else(|| {
            convert::mismatch(name, "the name of an encoding, such as \"windows-1252\"", value)
        })
    };
    let marks = [(".", Decimal::Point), (",", Decimal::Comma)];
    Ok(Dialect {
        delimiter: options.read("delimiter", delimiter)?,
        decimal: options.read("decimal", |name, value| convert::choice(name, value, &marks))?,
        header: options.read("header", convert::count)?.map(|line| line as usize),
        encoding: options.read("encoding", encoding)?,
    })
}

/// Where `write_csv` would put it, or else beside the script.
fn find(args: &Args, path: &str) -> Result<PathBuf> {
    let runtime = running::runtime()?;
    let (beside, plain) =
        (runtime.file_for(args.origin().as_ref(), path), runtime.options.files.to_read(None, path));
    match (beside, plain.ok().filter(|plain| plain.exists())) {
        (beside, Some(plain)) => {
            if let Some(other) =
                beside.ok().filter(|it| it.exists() && it.canonicalize().ok() != plain.canonicalize().ok())
            {
                let warning =
                    format!("this reads `{}`, not `{}` beside the script", plain.display(), other.display());
                runtime.host.warn(Error::invalid(warning).with_help("rename one of them").at(args.origin()));
            }
            runtime.note_read(&plain);
            Ok(plain)
        }
        (beside, None) => beside,
    }
}

fn read(args: &mut Args) -> Result<Dynamic> {
    const BYTES_PER_ENTRY: usize = 96;
    let (path, dialect) = (convert::string("path", &args.take(0))?, dialect(args.take(1))?);
    let bytes = files::read_bytes(&find(args, &path)?)?;
    let host = &running::runtime()?.host;
    host.add_input(crate::text::fnv1a(bytes.iter().copied().filter(|&byte| byte != b'\r')));
    let table = table::parse(&bytes, dialect).map_err(|error| match error.is_fatal() {
        true => error,
        false => error.reworded(|why| format!("cannot read `{path}`: {why}")),
    })?;
    for warning in table.warnings {
        host.warn(warning.reworded(|what| format!("`{path}`, {what}")).at(args.origin()));
    }
    budget::reserve(table.rows.len(), BYTES_PER_ENTRY * table.keys.len().max(5))?;
    let value = |cell| match cell {
        Cell::Empty => Dynamic::UNIT,
        Cell::Bool(truth) => truth.into(),
        Cell::Int(n) => n.into(),
        Cell::Float(x) => x.into(),
        Cell::Text(text) => text.into(),
    };
    let row = |cells: Vec<Cell>| {
        table.keys.iter().map(Into::into).zip(cells.into_iter().map(value)).collect::<Map>()
    };
    Ok(table.rows.into_iter().map(|cells| Dynamic::from(row(cells))).collect::<Array>().into())
}

/// Each with the ending of its column's name.
fn cells_of(key: &str, value: &Dynamic) -> Result<Vec<(&'static str, String)>> {
    let parts = |endings: &[&'static str], parts: &[f64]| {
        endings.iter().zip(parts).map(|(&ending, x)| (ending, format!("{x:?}"))).collect()
    };
    Ok(match convert::plain(key, value)? {
        Value::Unit => Vec::new(),
        Value::Bool(truth) => vec![("", truth.to_string())],
        Value::Int(n) => vec![("", n.to_string())],
        Value::Float(x) => parts(&[""], &[x]),
        Value::Text(text) => vec![("", table::as_text(&text))],
        Value::Rotation(rotation) => parts(&["_w", "_x", "_y", "_z"], &rotation),
        other => match other.as_vec3() {
            Some(vector) => parts(&["_x", "_y", "_z"], vector.as_slice()),
            None => return Err(other.mismatch(key, "a number, a string, a boolean, a vector or a rotation")),
        },
    })
}

fn write(args: &mut Args) -> Result<Dynamic> {
    let (path, rows) = (convert::path_to_write(&args.take(0))?, convert::array("rows", args.take(1))?);
    let names = |name: &str, value: &Dynamic| {
        let keys = convert::array(name, value.clone())?;
        keys.iter().map(|key| convert::string(name, key)).collect::<Result<Vec<_>>>()
    };
    let columns = OptionMap::new(args.take(2), &["columns"])?.read("columns", names)?;
    let lines = match rows.first() {
        Some(first) if first.is_array() => lines_of_arrays(rows, columns)?,
        _ => lines_of_maps(rows, columns)?,
    };
    files::write_atomically(&path, &table::encode(&lines)?).map(Dynamic::from)
}

fn lines_of_arrays(rows: Array, header: Option<Vec<String>>) -> Result<Vec<Vec<String>>> {
    let mut lines: Vec<Vec<String>> =
        header.iter().map(|names| names.iter().map(|name| table::as_text(name)).collect()).collect();
    for (index, row) in rows.into_iter().enumerate() {
        let (name, mut line) = (format!("rows[{index}]"), Vec::new());
        for item in convert::array(&name, row)? {
            budget::spend(2)?;
            line.extend(cells_of(&name, &item)?.into_iter().map(|cell| cell.1));
            line.extend(item.is_unit().then(String::new));
        }
        if let Some(first) = lines.first().filter(|first| first.len() != line.len()) {
            let (count, first) = (line.len(), first.len());
            return Err(Error::invalid(format!(
                "`{name}` fills {count} columns, but the first line {first}"
            )));
        }
        lines.push(line);
    }
    Ok(lines)
}

fn lines_of_maps(rows: Array, columns: Option<Vec<String>>) -> Result<Vec<Vec<String>>> {
    let rows = rows.into_iter().map(|row| convert::map("each row", row)).collect::<Result<Vec<Map>>>()?;
    let all: std::collections::BTreeSet<&str> =
        rows.iter().flat_map(Map::keys).map(|key| key.as_str()).collect();
    let keys: Vec<&str> = columns
        .as_ref()
        .map_or_else(|| all.iter().copied().collect(), |keys| keys.iter().map(String::as_str).collect());
    // By columns, each with its name.
    let mut table: Vec<Vec<String>> = Vec::new();
    for key in keys {
        if !rows.is_empty() && !all.contains(key) {
            return Err(crate::text::unknown("key", key, all.iter().copied()));
        }
        let (first, mut endings) = (table.len(), Vec::new());
        let column = |ending: &str| {
            [vec![table::as_text(&format!("{key}{ending}"))], vec![String::new(); rows.len()]].concat()
        };
        for (index, row) in rows.iter().enumerate() {
            budget::spend(2)?;
            for (ending, cell) in row.get(key).map_or(Ok(Vec::new()), |value| cells_of(key, value))? {
                if !endings.contains(&ending) {
                    endings.push(ending);
                    table.push(column(ending));
                }
                table[first + endings.iter().take_while(|known| **known != ending).count()][index + 1] = cell;
            }
        }
        table.extend(endings.is_empty().then(|| column("")));
    }
    let mut names = std::collections::BTreeSet::new();
    if let Some(twice) = table.iter().map(|column| &column[0]).find(|name| !names.insert(*name)) {
        return Err(Error::invalid(format!("two columns would be named `{twice}`"))
            .with_help("rename one of the keys; a vector `p` takes `p_x`, `p_y` and `p_z`"));
    }
    let line = |index: usize| table.iter_mut().map(|column| std::mem::take(&mut column[index])).collect();
    Ok((0..=rows.len()).map(line).filter(|line: &Vec<String>| !line.is_empty()).collect())
}
