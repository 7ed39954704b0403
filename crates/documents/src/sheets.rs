//! The text of a spreadsheet.

use std::{collections::BTreeMap, fmt::Write, io::Cursor, iter::repeat_n};

use anyhow::Result;
use calamine::{CellType, Data, Range, Reader, SheetVisible};

/// Each sheet under its name, with a row to a line and tabs between cells.
pub(crate) fn text(bytes: &[u8]) -> Result<String> {
    let (mut book, mut text) =
        (calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?, String::new());
    for sheet in book.sheets_metadata().to_vec() {
        let values = book.worksheet_range(&sheet.name)?;
        let mut cells: BTreeMap<_, _> =
            placed(&values).map(|(place, value)| (place, shown(value))).collect();
        // A program that writes a formula leaves out its result, or makes it zero.
        for (place, formula) in placed(&book.worksheet_formula(&sheet.name).unwrap_or_default()) {
            let formula = formula.trim_prefix("of:").trim_prefix("=");
            let cell = cells.entry(place).or_insert_with(|| format!("={formula}"));
            if cell == "0" {
                *cell = format!("0 (={formula})");
            }
        }
        let top = cells.keys().next().map_or_default(|(row, _)| *row);
        let left = cells.keys().map(|(_, column)| *column).min().unwrap_or_default();
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        writeln!(
            text,
            "[sheet {}{hidden}, from row {} and column {}]",
            sheet.name,
            top + 1,
            left + 1
        )?;
        let mut last = (top, left);
        for (&(row, column), cell) in &cells {
            text.extend(repeat_n('\n', row - last.0));
            text.extend(repeat_n('\t', column - if row == last.0 { last.1 } else { left }));
            text += &cell.replace(['\n', '\t'], " ");
            last = (row, column);
        }
        text.extend((!cells.is_empty()).then_some('\n'));
    }
    Ok(text)
}

/// The cells in use, by row and column in their sheet.
fn placed<T: CellType>(range: &Range<T>) -> impl Iterator<Item = ((usize, usize), &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range
        .used_cells()
        .map(move |(row, column, cell)| ((top as usize + row, left as usize + column), cell))
}

fn shown(cell: &Data) -> String {
    match cell {
        // A time of day is a fraction of a day with no date.
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let sign = if time.as_f64() < 0.0 { "-" } else { "" };
            let millis = (time.as_f64().abs() * 86_400_000.0).round() as u64;
            let [hours, minutes, seconds] =
                [millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60];
            format!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{:03}", millis % 1000)
                .trim_suffix(".000")
                .to_owned()
        }
        Data::DateTime(date) if let Some(date) = date.as_datetime() => {
            date.to_string().replace(" 00:00:00", "")
        }
        _ => cell.to_string(),
    }
}
