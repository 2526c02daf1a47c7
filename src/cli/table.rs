//! Text in columns.

/// The first column is set to the left, and the others to the right. The last cell of a short row
/// runs on over the columns that it lacks.
pub(super) fn align(rows: &[Vec<String>]) -> Vec<String> {
    let columns = rows.first().map_or(0, Vec::len);
    let aligned = |row: &Vec<String>| row.len() - usize::from(row.len() < columns);
    let width = |column: usize| {
        rows.iter().filter(|row| column < aligned(row)).map(|row| row[column].chars().count()).max()
    };
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, text): (usize, &String)| match (column, widths[column]) {
            _ if column >= aligned(row) => text.clone(),
            (0, width) => format!("{text:width$}"),
            (_, width) => format!("{text:>width$}"),
        };
        row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect()
}
