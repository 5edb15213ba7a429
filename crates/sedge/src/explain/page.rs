//! The page of an explanation. Whatever came from one line of the input has the same `data-origin`.

use std::fmt::Write;
use std::time::Duration;

use html_escape::encode_text;

use super::{Column, Line, Record, pictures};

pub(super) fn write(function: &str, record: &Record) -> String {
    let columns: String = record.columns.iter().map(|it| column(it, record)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{name}</title>\n\
         <style>{style}</style>\n<header><h1>{name}</h1>\
         <p>Click a line to follow it through every stage, or a title to fold its column.</header>\n\
         <main>{columns}</main>\n<footer>{flow}{rules}{times}</footer>\n<script>{script}</script></html>\n",
        name = encode_text(function),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        flow = section(
            "control flow",
            "how often each block runs for one call",
            &pictures::flow(&record.blocks)
        ),
        rules = section("rules", "those that fired, in order", &rules(record)),
        times = section("time", "for this function, with the cost of tracing it", &times(record)),
    )
}

fn section(title: &str, summary: &str, body: &str) -> String {
    format!(
        "<section id=\"{}\"><h2>{title} <small>{summary}</small></h2><div class=\"body\">{body}</div></section>\n",
        title.replace(' ', "-")
    )
}

fn column(column: &Column, record: &Record) -> String {
    let mut body = format!("<pre>{}</pre>", column.lines.iter().map(line).collect::<String>());
    if column.title == "allocate" {
        // Slots and constants are listed before the first block.
        let first_block = column.lines.iter().take_while(|it| it.text.starts_with(' ')).count();
        body.insert_str(0, &pictures::ranges(&record.ranges, first_block, column.lines.len()));
    }
    section(column.title, column.summary, &body)
}

fn line(Line { text, origin }: &Line) -> String {
    format!("<span data-origin=\"{origin}\">{}\n</span>", encode_text(text))
}

fn rules(record: &Record) -> String {
    let with_pass = |(pass, rule): &(&str, Line)| {
        line(&Line { text: format!("{pass:<10}{}", rule.text), origin: rule.origin })
    };
    format!("<pre>{}</pre>", record.rules.iter().map(with_pass).collect::<String>())
}

fn times(record: &Record) -> String {
    let longest = record.times.iter().map(|it| it.1).max().unwrap_or(Duration::MAX).as_nanos();
    let mut table = String::from("<table>");
    for (pass, time) in &record.times {
        let (micros, nanos) = (time.as_secs_f64() * 1e6, time.as_nanos());
        let _ = write!(
            table,
            "<tr><td>{pass}<td>{micros:.0} µs<td><meter max=\"{longest}\" value=\"{nanos}\"></meter>"
        );
    }
    table + "</table>"
}
