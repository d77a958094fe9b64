# Build it in the unpacked archive.
FROM debian:stable-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --create-home --home-dir /var/lib/parallax parallax
COPY . /opt/parallax
ENV PATH=/opt/parallax/bin:$PATH
USER parallax
VOLUME /var/lib/parallax
EXPOSE 8081 1433 10255
ENTRYPOINT ["parallax", "serve", "--data", "/var/lib/parallax/data", "--host", "0.0.0.0", "--quiet"]
