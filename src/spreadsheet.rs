//! CSV that a spreadsheet opens correctly, and in which text stays text.

use std::borrow::Cow;

use serde_json::Value;

pub(crate) const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

/// Without it, Excel reads accents in a legacy code page.
const BOM: &str = "\u{feff}";

/// A CSV file, taken out a piece at a time.
pub(crate) struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    pub(crate) fn new(header: impl IntoIterator<Item = impl AsRef<str>>) -> Sheet {
        let mut sheet = Sheet::after(BOM.into());
        sheet.row(header);
        sheet
    }

    /// For rows that go on from an earlier sheet.
    pub(crate) fn without_header() -> Sheet {
        Sheet::after(Vec::new())
    }

    fn after(start: Vec<u8>) -> Sheet {
        Sheet(csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).flexible(true).from_writer(start))
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        for cell in cells {
            self.0.write_field(defused(cell.as_ref()).as_bytes()).expect("memory accepts any write");
        }
        self.0.write_record(None::<&[u8]>).expect("memory accepts any write");
    }

    /// About how many bytes [`take`](Self::take) would give.
    pub(crate) fn waiting(&self) -> usize {
        self.0.get_ref().len()
    }

    /// What has been written since the last time.
    pub(crate) fn take(&mut self) -> Vec<u8> {
        std::mem::replace(self, Sheet::after(Vec::new())).0.into_inner().expect("memory accepts any write")
    }
}

/// A JSON value as a cell: null is empty, and an array or an object is its JSON.
pub(crate) fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// An apostrophe in front keeps a spreadsheet from running text as a formula. A negative number needs none.
fn defused(text: &str) -> Cow<'_, str> {
    let starts_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_negative_number = || text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    if starts_formula && !is_negative_number() { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        let mut sheet = Sheet::new(["Café", "=name"]);
        assert_eq!(sheet.take(), "\u{feff}Café,'=name\r\n".as_bytes());
        sheet.row(["=1+1", " @SUM(A1)", "+31 20", "-1+1", "-inf", "\tx", "a=b"]);
        sheet.row([json!(-67), json!(-1.5e-7), json!(null), json!("say \"a, b\"\n"), json!([1, 2])].iter().map(cell));
        let expected =
            "'=1+1,' @SUM(A1),'+31 20,'-1+1,'-inf,'\tx,a=b\r\n-67,-1.5e-7,,\"say \"\"a, b\"\"\n\",\"[1,2]\"\r\n";
        assert_eq!(String::from_utf8(sheet.take()).unwrap(), expected);
    }
}
