//! Replies that can be as large as a whole run.

use std::convert::Infallible;

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::web::Bytes;
use feedback_service::{Error, Reservation};
use serde::Serialize;

use crate::ApiError;

const PIECE_BYTES: usize = 64 << 10;

/// One buffer would be copied each time that it grew, and could not be freed as it is sent.
#[derive(Default)]
struct Pieces(Vec<Bytes>);

impl std::io::Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.push(Bytes::copy_from_slice(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Writes the JSON off this worker. The reservation lasts until the reply is sent.
pub async fn large(
    body: impl Serialize + Send + 'static,
    reservation: Option<Reservation>,
) -> Result<HttpResponse, ApiError> {
    let write = move || {
        let mut output = std::io::BufWriter::with_capacity(PIECE_BYTES, Pieces::default());
        serde_json::to_writer(&mut output, &body).expect("a reply is JSON");
        output
            .into_inner()
            .map_or_else(|_| unreachable!("pieces take any write"), |pieces| pieces.0)
    };
    let pieces = actix_web::rt::task::spawn_blocking(write).await.map_err(Error::from)?;
    let length = pieces.iter().map(Bytes::len).sum::<usize>() as u64;
    let pieces = pieces.into_iter().map(move |piece| {
        let _until_the_last = &reservation;
        Ok::<_, Infallible>(piece)
    });
    let body = SizedStream::new(length, futures_util::stream::iter(pieces));
    Ok(HttpResponse::Ok().content_type("application/json").body(body))
}
