//! Library calls for the built-ins: URLs, UTF-8, locales and sorting. `host.ts` describes each.
//!
//! When called, a native must not keep a JavaScript value, nor make one that owns Rust memory (`Function::new`,
//! `Class`, `TypedArray::new`; use `new_copy`): a world is overwritten after its run, and no finaliser runs.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use rquickjs::convert::List;
use rquickjs::{CString, Ctx, Exception, Function, Object, Result, TypedArray};
use url::{Url, form_urlencoded, quirks};

use crate::engine::intl;
use crate::primitives::{Global, Primitive};
use crate::reversal;

/// Adds members to `host`, once, before the snapshot.
pub(crate) fn add_natives<'js>(ctx: &Ctx<'js>, host: &Object<'js>) -> Result<()> {
    macro_rules! native {
        ($name:literal, $function:expr) => {
            host.set($name, Function::new(ctx.clone(), $function)?)?
        };
    }
    native!("compare", |ctx: Ctx<'js>, settings: CString<'js>, left: CString<'js>, right: CString<'js>| {
        in_range(
            &ctx,
            intl::collating(&text(&settings), |collation| collation.compare(&text(&left), &text(&right)) as i32),
        )
    });
    native!("orderNumbers", |ctx: Ctx<'js>, keys: Vec<f64>, descends: bool| {
        // Adding zero turns -0 into 0.
        TypedArray::<u32>::new_copy(ctx, order(&keys, descends, |left, right| (left + 0.0).total_cmp(&(right + 0.0))))
    });
    native!("orderTexts", |ctx: Ctx<'js>, settings: String, keys: Vec<CString<'js>>, descends: bool| {
        let keys = Vec::from_iter(keys.iter().map(text));
        let order = intl::collating(&settings, |collation| order(&keys, descends, |a, b| collation.compare(a, b)));
        TypedArray::<u32>::new_copy(ctx.clone(), in_range(&ctx, order)?)
    });
    native!("formatNumber", |ctx: Ctx<'js>, settings: String, number: String| {
        in_range(&ctx, intl::format_number(&settings, &number))
    });
    native!("formatDate", |ctx: Ctx<'js>, settings: String, time: f64| {
        in_range(&ctx, intl::date_parts(&settings, time))
            .map(|parts| String::from_iter(parts.into_iter().map(|part| part.1)))
    });
    native!("dateParts", |ctx: Ctx<'js>, settings: String, time: f64| {
        in_range(&ctx, intl::date_parts(&settings, time)).map(|parts| Vec::from_iter(parts.into_iter().map(List)))
    });
    native!("primitives", || {
        let source = |global| match global {
            Global::Module(file_name) => file_name,
            Global::Direct => "gateway",
            Global::Prelude | Global::Hidden => "prelude",
        };
        Vec::from_iter(Primitive::globals().map(|primitive| List((primitive.name, source(primitive.global)))))
    });
    native!("diff", |ctx: Ctx<'js>, pair: CString<'js>| {
        let differences =
            |[before, after]: [serde_json::Value; 2]| serde_json::to_string(&reversal::diff(&before, &after));
        let json = serde_json::from_str(&text(&pair)).and_then(differences);
        in_range(
            &ctx,
            json.map_err(|_| "diff takes values that nest less than 128 levels deep, with valid text".into()),
        )
    });
    native!("parseUrl", parse_url);
    native!("changeUrl", change_url);
    native!("parseQuery", |query: String| Vec::from_iter(
        form_urlencoded::parse(query.as_bytes()).into_owned().map(List)
    ));
    native!("encodeQueryPart", |part: String| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())));
    native!("encodeUtf8", |ctx: Ctx<'js>, text: CString<'js>| TypedArray::<u8>::new_copy(ctx, text.as_bytes()));
    native!("decodeUtf8", decode_utf8);
    Ok(())
}

fn text<'a>(string: &'a CString) -> Cow<'a, str> {
    String::from_utf8_lossy(string.as_bytes())
}

fn order<Key>(keys: &[Key], descends: bool, compare: impl Fn(&Key, &Key) -> Ordering) -> Vec<u32> {
    let mut positions = Vec::from_iter(0..keys.len() as u32);
    positions.sort_by(|&left, &right| {
        let ordering = compare(&keys[left as usize], &keys[right as usize]);
        if descends { ordering.reverse() } else { ordering }
    });
    positions
}

fn in_range<T>(ctx: &Ctx, outcome: std::result::Result<T, String>) -> Result<T> {
    // `throw_range` would cut the message at 255 bytes.
    outcome.or_else(|message| {
        let class: rquickjs::function::Constructor = ctx.globals().get("RangeError")?;
        Err(Exception::throw(class.construct::<_, Exception>((message,))?))
    })
}

fn parse_url(url: String, base: Option<String>) -> Option<BTreeMap<&'static str, String>> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    let url = Url::options().base_url(base.as_ref()).parse(&url).ok()?;
    let parts = [
        ("href", quirks::href(&url)),
        ("origin", &quirks::origin(&url)),
        ("protocol", quirks::protocol(&url)),
        ("username", quirks::username(&url)),
        ("password", quirks::password(&url)),
        ("host", quirks::host(&url)),
        ("hostname", quirks::hostname(&url)),
        ("port", quirks::port(&url)),
        ("pathname", quirks::pathname(&url)),
        ("search", quirks::search(&url)),
        ("hash", quirks::hash(&url)),
    ];
    Some(parts.into_iter().map(|(name, value)| (name, value.to_owned())).collect())
}

fn change_url(href: String, part: String, value: String) -> String {
    let Ok(mut url) = Url::parse(&href) else { return href };
    // The URL Standard ignores a value that a part cannot take.
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    url.into()
}

/// The bytes come as base64, because rquickjs lends those of a typed array only to unsafe code.
fn decode_utf8(base64: CString, stream: bool) -> List<(String, bool, usize)> {
    let bytes = BASE64_STANDARD.decode(base64.as_bytes()).unwrap_or_default();
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    let held = if stream && is_unfinished { tail.len() } else { 0 };
    let text = String::from_utf8_lossy(&bytes[..bytes.len() - held]);
    let is_valid = matches!(text, Cow::Borrowed(_));
    List((text.into_owned(), is_valid, held))
}
