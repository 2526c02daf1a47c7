//! The live view's four addresses, on loopback, for its own page alone. It reads no files.

use std::io::Read;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tiny_http::{Header, Method, Request, Response};

use super::runner::State;
use crate::error::{Error, ErrorKind, Result};
use crate::platform::threads::locked;

const MAX_BODY: u64 = 1 << 16;

pub(super) struct Server {
    listener: tiny_http::Server,
    port: u16,
    page: Arc<[u8]>,
}

impl Server {
    pub fn bind(port: u16, title: &str) -> Result<Self> {
        let listener = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot listen on port {port}: {cause}"))
                .with_help("leave `--port` out, to take any free one")
        })?;
        let port = listener.server_addr().to_ip().map_or(port, |address| address.port());
        Ok(Self { listener, port, page: crate::export::page(title, None).into_bytes().into() })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Each request gets a thread, so that a slow reader holds nothing up.
    pub fn serve_for(&self, time: Duration, state: &Arc<Mutex<State>>) {
        let end = Instant::now() + time;
        while let Some(Ok(Some(mut request))) =
            end.checked_duration_since(Instant::now()).map(|left| self.listener.recv_timeout(left))
        {
            let (port, page, state) = (self.port, self.page.clone(), state.clone());
            _ = std::thread::Builder::new().spawn(move || {
                let (status, kind, body) = answer(&mut request, port, page, &state);
                let fields = [
                    ("Content-Type", kind),
                    ("Cache-Control", "no-store"),
                    ("X-Content-Type-Options", "nosniff"),
                    ("X-Frame-Options", "DENY"),
                    ("Cross-Origin-Resource-Policy", "same-origin"),
                ];
                let headers =
                    fields.into_iter().flat_map(|(name, it)| Header::from_bytes(name, it)).collect();
                _ = request.respond(Response::new(status.into(), headers, &body[..], Some(body.len()), None));
            });
        }
    }
}

/// The host's name stops a site whose own name has been pointed at loopback. The other two stop any other page.
fn is_own(request: &Request, port: u16) -> bool {
    let values = |name: &'static str| {
        let named = request.headers().iter().filter(move |header| header.field.equiv(name));
        named.map(|header| header.value.as_str())
    };
    let is_here = |host: &str| {
        let names = ["127.0.0.1", "localhost"];
        names.iter().any(|name| host == format!("{name}:{port}") || (port == 80 && host == *name))
    };
    values("Host").next().is_some()
        && values("Host").all(is_here)
        && values("Origin").all(|origin| origin.strip_prefix("http://").is_some_and(is_here))
        && values("Sec-Fetch-Site").all(|site| ["same-origin", "none"].contains(&site))
}

fn answer(
    request: &mut Request,
    port: u16,
    page: Arc<[u8]>,
    state: &Mutex<State>,
) -> (u16, &'static str, Arc<[u8]>) {
    let plain = |status, text: &str| (status, "text/plain", text.as_bytes().into());
    match (request.method(), request.url().split('?').next().unwrap_or_default()) {
        _ if !is_own(request, port) => plain(403, "This view answers only its own page."),
        (Method::Get | Method::Head, "/") => (200, "text/html; charset=utf-8", page),
        (Method::Get, "/status") => {
            (200, "application/json", locked(state).status().to_string().into_bytes().into())
        }
        (Method::Get, "/recording") => match locked(state).recording.clone() {
            Some(recording) => (200, "application/octet-stream", recording),
            None => plain(404, "No run has finished."),
        },
        (Method::Post, "/params") => {
            let change = serde_json::from_reader(request.as_reader().take(MAX_BODY)).ok();
            change
                .and_then(|change| locked(state).choose(change))
                .map_or(plain(400, "Send a JSON map of the scene's parameters."), |()| plain(200, ""))
        }
        _ => plain(404, "There is no such page."),
    }
}
