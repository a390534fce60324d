FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin feedback-api --bin feedback-backfill --bin feedback

FROM debian:bookworm-slim
# Git reads mirrors for file contexts.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /data --shell /usr/sbin/nologin feedback \
    && install -d -o feedback -g feedback -m 700 /data
COPY --from=build /src/target/release/feedback-api /src/target/release/feedback-backfill \
    /src/target/release/feedback /usr/local/bin/
USER 10001
# The database and the key file default to the current folder.
WORKDIR /data
VOLUME /data
ENV FEEDBACK_LISTEN=0.0.0.0:8080
EXPOSE 8080
CMD ["feedback-api"]
