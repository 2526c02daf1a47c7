//! The live view's page and its socket, on loopback, under a secret path. It reads no files.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing};
use tokio::sync::broadcast::{self, error::RecvError};

use super::{Event, Inbox};
use crate::error::{Error, ErrorKind, Result};
use crate::live::{Command, Feed};

/// Of one command, in bytes.
const MAX_COMMAND: usize = 1 << 16;
/// A page that falls so many messages behind gets the run afresh.
const MAX_BACKLOG: usize = 512;

pub(super) struct Server {
    pub address: String,
    pub feed: Arc<Feed>,
}

struct Site {
    port: u16,
    /// With a slash at each end.
    path: String,
    page: Bytes,
    feed: Arc<Feed>,
    messages: broadcast::Sender<Bytes>,
    inbox: Arc<Inbox>,
}

impl Server {
    pub fn start(port: u16, title: &str, inbox: Arc<Inbox>) -> Result<Self> {
        let failed = |cause: std::io::Error| {
            Error::new(ErrorKind::Io, format!("cannot listen on port {port}: {cause}"))
                .with_help("leave `--port` out, to take any free one")
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let listener =
            runtime.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))).map_err(failed)?;
        let mut token = [0; 16];
        getrandom::fill(&mut token)
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot make a token: {cause}")))?;
        let (port, path) =
            (listener.local_addr().map_err(failed)?.port(), format!("/{:032x}/", u128::from_le_bytes(token)));
        let messages = broadcast::Sender::new(MAX_BACKLOG);
        let sender = messages.clone();
        let feed = Feed::new(move |message| _ = sender.send(Bytes::from(message)));
        let server = Self { address: format!("http://127.0.0.1:{port}{path}"), feed: feed.clone() };
        let site = Arc::new(Site {
            port,
            path,
            page: crate::export::page(title, None, None).into(),
            feed,
            messages,
            inbox,
        });
        let router = Router::new()
            .route(&site.path, routing::get(page))
            .route(&format!("{}socket", site.path), routing::get(socket))
            .fallback(async || (StatusCode::NOT_FOUND, "There is no such page."))
            .layer(middleware::from_fn_with_state(site.clone(), admit))
            .with_state(site);
        // Small messages would otherwise wait for the one before to be acknowledged.
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
        let serve = move || runtime.block_on(axum::serve(listener, router).into_future());
        std::thread::Builder::new().spawn(serve).map_err(failed)?;
        Ok(server)
    }
}

/// The token stops other users and other sites. So do the host's name and the origin, should the address leak.
async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let port = if site.port == 80 { String::new() } else { format!(":{}", site.port) };
    let is_here = |scheme: &str, value: &header::HeaderValue| {
        ["127.0.0.1", "localhost"].iter().any(|name| *value == format!("{scheme}{name}{port}"))
    };
    let headers = request.headers();
    let is_own = request.uri().path().starts_with(&site.path)
        && headers.get(header::HOST).is_some_and(|host| is_here("", host))
        && headers.get_all(header::ORIGIN).iter().all(|origin| is_here("http://", origin));
    if is_own {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open the address that `sprung view` has printed, with its token.")
            .into_response()
    }
}

async fn page(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    (headers, Html(site.page.clone()))
}

async fn socket(State(site): State<Arc<Site>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.max_message_size(MAX_COMMAND).max_frame_size(MAX_COMMAND).on_upgrade(|socket| talk(socket, site))
}

async fn talk(mut socket: WebSocket, site: Arc<Site>) {
    let (mut messages, mut is_holding) = (site.messages.subscribe(), false);
    site.feed.repeat();
    loop {
        tokio::select! {
            message = messages.recv() => match message {
                Ok(bytes) => _ = socket.send(Message::Binary(bytes)).await,
                Err(RecvError::Lagged(_)) => {
                    messages = messages.resubscribe();
                    site.feed.repeat();
                }
                Err(RecvError::Closed) => break,
            },
            received = socket.recv() => match received {
                Some(Ok(Message::Text(text))) => {
                    let Ok(command) = serde_json::from_str(&text) else { continue };
                    is_holding = matches!(command, Command::Grab { .. }) || (is_holding && !matches!(command, Command::Release));
                    site.inbox.post(Event::Command(command));
                }
                Some(Ok(_)) => {}
                _ => break,
            },
        }
    }
    if is_holding {
        site.inbox.post(Event::Command(Command::Release));
    }
}
