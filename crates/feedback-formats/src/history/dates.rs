//! Times, in the spellings that programs and spreadsheets write. One with no zone is UTC.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveTime, SubsecRound};
use feedback_core::Time;
use regex::{Captures, Regex};

/// How to read a date such as 03/04/2026.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

static DATE_AND_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?xi-u) ^(?<date>[[:print:]]+?)
          (?: (?:T|,?\s+(?:at\s+)?) (?<hour>\d{1,2}):(?<minute>\d\d) (?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?
              \s*(?<half>[AP]M)? \s*(?:Z|UTC|GMT)? \s*(?<offset>[+-]\d\d(?::?\d\d)?)? (?:\s+UTC)? )?$",
    )
    .expect("a valid pattern")
});

static YEAR_LAST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d\d)(?:[ ,T]|$)")
        .expect("a valid pattern")
});

const DATE_FORMATS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d %B, %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
    "%A %B %d %Y",
];

pub(super) fn parse(text: &str, order: &dyn Fn() -> Option<DateOrder>) -> Result<Time, String> {
    let time = match DateTime::parse_from_rfc3339(text) {
        Ok(time) => Some(time.to_utc()),
        Err(_) if text.parse::<f64>().is_ok() => from_number(text),
        Err(_) => from_words(&text.split_whitespace().collect::<Vec<_>>().join(" "), order)?,
    };
    let time = time.filter(|time| (1970..=9999).contains(&time.year()));
    time.map(|time| time.trunc_subsecs(6))
        .ok_or_else(|| format!("{text:?} is not a time; write it as 2026-03-04T15:30:00Z"))
}

fn from_number(text: &str) -> Option<Time> {
    /// 1970-01-01 in a spreadsheet's count of days.
    const SPREADSHEET_EPOCH: f64 = 25_569.0;
    let number: f64 = text.parse().ok()?;
    match number {
        30_000.0..80_000.0 => {
            DateTime::from_timestamp(((number - SPREADSHEET_EPOCH) * 86_400.0).round() as i64, 0)
        }
        1.9e7..2.2e7 => {
            Some(NaiveDate::parse_from_str(text, "%Y%m%d").ok()?.and_time(NaiveTime::MIN).and_utc())
        }
        1e8..1e10 => DateTime::from_timestamp_micros((number * 1e6).round() as i64),
        1e11..1e13 => DateTime::from_timestamp_micros((number * 1e3).round() as i64),
        1e14..1e16 => DateTime::from_timestamp_micros(number as i64),
        _ => None,
    }
}

fn from_words(text: &str, order: &dyn Fn() -> Option<DateOrder>) -> Result<Option<Time>, String> {
    let Some(parts) = DATE_AND_TIME.captures(text) else { return Ok(None) };
    let date = match YEAR_LAST.captures(&parts["date"]).filter(|found| found[0] == parts["date"]) {
        Some(found) => {
            let (first, second, year) = numbers(&found);
            // Dotted dates are day first wherever they are written.
            let plain = (&found[2] == "." || first == second).then_some(DateOrder::DayFirst);
            match order_shown_by(text).or(plain).or_else(order) {
                Some(DateOrder::DayFirst) => NaiveDate::from_ymd_opt(year, second, first),
                Some(DateOrder::MonthFirst) => NaiveDate::from_ymd_opt(year, first, second),
                None => {
                    return Err(format!(
                        "{text:?} is ambiguous, as the day or the month could be first; pass --date-order \
                         day-first or month-first"
                    ));
                }
            }
        }
        None => DATE_FORMATS.iter().find_map(|format| {
            NaiveDate::parse_from_str(&parts["date"], format)
                .ok()
                .filter(|date| date.year() >= 1970)
        }),
    };
    Ok(date.and_then(|date| at_time(date, &parts)))
}

fn at_time(date: NaiveDate, parts: &Captures<'_>) -> Option<Time> {
    let part = |name| parts.name(name).map(|found| found.as_str());
    let number = |name| part(name).unwrap_or("0").parse::<u32>().ok();
    let hour = match part("half") {
        Some(half) => number("hour")? % 12 + if half.eq_ignore_ascii_case("pm") { 12 } else { 0 },
        None => number("hour")?,
    };
    let micros = format!("{:0<6.6}", part("fraction").unwrap_or("")).parse().ok()?;
    let offset: FixedOffset =
        format!("{:0<5}", part("offset").unwrap_or("+").replace(':', "")).parse().ok()?;
    let local = date.and_hms_micro_opt(hour, number("minute")?, number("second")?, micros)?;
    Some(local.and_local_timezone(offset).single()?.to_utc())
}

fn numbers(found: &Captures<'_>) -> (u32, u32, i32) {
    let year: i32 = found[4].parse().unwrap_or_default();
    (
        found[1].parse().unwrap_or_default(),
        found[3].parse().unwrap_or_default(),
        if year < 100 { year + 2000 } else { year },
    )
}

/// The order that a date proves by having a number above 12.
pub(super) fn order_shown_by(text: &str) -> Option<DateOrder> {
    match numbers(&YEAR_LAST.captures(text.trim())?) {
        (13.., ..=12, _) => Some(DateOrder::DayFirst),
        (..=12, 13.., _) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}
