//! Rounds a number's shortest decimal digits, as ICU does, so that 1.005 becomes 1.01.

use serde::Deserialize;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Rounding {
    Ceil,
    Floor,
    Expand,
    Trunc,
    #[default]
    HalfExpand,
    HalfEven,
}

#[derive(Clone)]
pub struct Decimal {
    pub negative: bool,
    /// Without zeros at either end, so zero has none.
    digits: Vec<u8>,
    /// How many digits lie before the point.
    point: i32,
}

impl Decimal {
    /// Reads a finite number as JavaScript prints it.
    pub fn parse(text: &str) -> Decimal {
        let (mantissa, exponent) =
            text.trim_start_matches('-').split_once('e').unwrap_or((text.trim_start_matches('-'), "0"));
        let all: Vec<_> = mantissa.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect();
        let zeros = all.iter().take_while(|&&digit| digit == 0).count();
        let point = mantissa.find('.').unwrap_or(mantissa.len()) as i32 - zeros as i32 + exponent.parse().unwrap_or(0);
        Decimal { negative: text.starts_with('-'), digits: all[zeros..].to_vec(), point }.trimmed()
    }

    fn trimmed(mut self) -> Decimal {
        while self.digits.pop_if(|digit| *digit == 0).is_some() {}
        self
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    /// The power of ten of the first digit.
    pub fn magnitude(&self) -> i32 {
        if self.is_zero() { 0 } else { self.point - 1 }
    }

    pub fn times_ten_to(mut self, power: i32) -> Decimal {
        self.point += power;
        self
    }

    fn digit(&self, index: i32) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).copied().unwrap_or(0)
    }

    /// Keeps `places` digits after the point; fewer than none rounds to tens, hundreds and so on.
    pub fn rounded(mut self, places: i32, rounding: Rounding) -> Decimal {
        let kept = self.point + places;
        if self.is_zero() || kept >= self.digits.len() as i32 {
            return self;
        }
        let is_tie = self.digit(kept) == 5 && kept + 1 == self.digits.len() as i32;
        let grows = match rounding {
            Rounding::Ceil => !self.negative,
            Rounding::Floor => self.negative,
            Rounding::Expand => true,
            Rounding::Trunc => false,
            Rounding::HalfEven if is_tie => self.digit(kept - 1) % 2 == 1,
            Rounding::HalfExpand | Rounding::HalfEven => self.digit(kept) >= 5,
        };
        self.digits.truncate(kept.max(0) as usize);
        if grows {
            while self.digits.pop_if(|digit| *digit == 9).is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (vec![1], self.point.max(-places) + 1),
            }
        }
        self.trimmed()
    }

    /// The digits before the point and after it, each padded with zeros to a least length.
    pub fn sides(&self, least_whole: i32, least_fraction: i32) -> (String, String) {
        let point = if self.is_zero() { 0 } else { self.point };
        let text = |range: std::ops::Range<i32>| range.map(|index| char::from(b'0' + self.digit(index))).collect();
        (text((point - least_whole).min(0)..point), text(point..(point + least_fraction).max(self.digits.len() as i32)))
    }
}
