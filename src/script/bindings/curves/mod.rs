//! What scripts can do with a curve.

mod closures;
mod makers;

use std::any::TypeId;

use rhai::Dynamic;

pub(in crate::script) use makers::{is_maker, make};

use crate::error::Result;
use crate::script::api::{API, Api, Args, Receiver};
use crate::script::builtins::{Checks, Math};
use crate::script::curves::ScriptCurve;
use crate::script::{convert, running};
use crate::text;

pub(super) fn register(api: &mut Api) {
    api.section("Curves");
    api.custom_type::<ScriptCurve>("curve");
    for maker in makers::ALL {
        match maker.signature.strip_prefix("curve.") {
            None => api.function(maker.signature, maker.doc, call_maker),
            Some(_) => api.method(maker.signature, maker.doc, |this: &ScriptCurve, args| {
                args.values.insert(0, Dynamic::from(this.clone()));
                call_maker(args)
            }),
        }
    }
    let this = TypeId::of::<ScriptCurve>();
    api.document("curve.domain", "`[u0, u1]`, its first and its last parameter.");
    api.plain("get$domain", &[this], Receiver::Borrowed, |args| {
        running::holding(args[0], |this: &ScriptCurve| Ok(this.curve.domain().into_iter().collect()))
    });
    // Rhai falls back on the indexer for a property that it does not know.
    api.plain("index$get$", &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, |args| {
        let name = args[1].to_string();
        let error = text::unknown("curve property", &name, ["domain"]);
        Err(match API.names_of("curve").find(|method| *method == name) {
            Some(_) => error.with_help(format!("it is a method: write `{name}(..)`")),
            None if convert::as_number(args[1]).is_some() => error.with_help("write `curve.at(u)`"),
            None => error,
        })
    });
    for (signature, doc) in [
        (
            "curve.at(u)",
            "Its value, and its first or n-th derivative. Where two segments join, the later one is used. The derivative of a rotation is its angular velocity.",
        ),
        ("curve.derivative(u, n?)", ""),
        ("curve.curvature(u)", "One over the radius of its bend. A curve of numbers lies along x, so has 0."),
        ("curve.frame(u)", "The rotation that takes x to the tangent, and never twists about it."),
        ("curve.closest(point)", "The parameter of its point that is nearest to this one."),
    ] {
        api.method(signature, doc, ask);
    }
    api.method("curve.length()", "Its length over its domain.", |this: &ScriptCurve, _| {
        this.curve.length().map(Dynamic::from)
    });
    api.method(
        "curve.sample(n)",
        "Its values at n evenly spaced parameters, with both ends.",
        |this: &ScriptCurve, args| {
            let samples = this.curve.sample(convert::count("n", &args.take(0))? as usize)?;
            Ok(samples.into_iter().map(|point| this.kind.to_dynamic(point)).collect())
        },
    );
    api.method(
        "curve.continuity()",
        "How smooth the curve is at its worst join, as the n of Cⁿ: −1 where the value jumps, and `INF` if nothing does.",
        |this: &ScriptCurve, _| {
            Ok(Math::whole(this.curve.continuity()?.into()).to_dynamic().unwrap_or_default())
        },
    );
    api.method(
        "curve.stays_in_hull()",
        "Whether it stays in the convex hull of its points.",
        |this: &ScriptCurve, _| this.curve.stays_in_hull().map(Dynamic::from),
    );
    api.method(
        "curve.coefficients(segment)",
        "The polynomial coefficients of a segment (counted from 0), highest power first. The variable is u − u₀, where the segment starts at u₀.",
        |this: &ScriptCurve, args| {
            let terms = this.curve.coefficients(convert::count("segment", &args.take(0))? as usize)?;
            Ok(terms.into_iter().map(|term| this.kind.to_dynamic(term)).collect())
        },
    );
}

fn call_maker(args: &mut Args) -> Result<Dynamic> {
    let (runtime, values) = (running::runtime()?, std::mem::take(&mut args.values));
    let made = make(&runtime, args.context.global_runtime_state(), args.context.fn_name(), values)?;
    if let Some(doubt) = made.curve.doubt() {
        runtime.host.warn(doubt.clone().at(args.origin()));
    }
    Ok(Dynamic::from(made))
}

fn ask(this: &ScriptCurve, args: &mut Args) -> Result<Dynamic> {
    let method = args.context.fn_name();
    let name = if method == "closest" { "point" } else { "u" };
    let math =
        |value| Math::from_argument(value).ok_or_else(|| convert::mismatch(name, "made of numbers", value));
    let args = args.values.iter().map(math).collect::<Result<Vec<_>>>()?;
    let answer = this.ask(method, &args, &mut Checks::new()).expect("registered by its name")?;
    Ok(answer.to_dynamic().expect("known arguments give a known result"))
}
