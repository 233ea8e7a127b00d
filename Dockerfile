# Any Debian image with Python 3.11 or later and its venv module will do.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

# hadolint can't see the tag inside an argument.
# hadolint ignore=DL3006
FROM ${BASE} AS build
# For a package mirror, and extras such as "[ner]".
ARG PIP_INDEX_URL
ARG PIP_CERT
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml README.md ./
COPY evaluators evaluators
COPY service service
# pip compiles each module as it installs it, which a read-only file system couldn't do later.
RUN python3 -m venv /opt/driftline \
    && /opt/driftline/bin/pip install --no-cache-dir ".${EXTRAS}" \
    && /opt/driftline/bin/pip uninstall --yes pip

# hadolint ignore=DL3006
FROM ${BASE}
LABEL org.opencontainers.image.title="Driftline" \
      org.opencontainers.image.description="Continuous evaluation for LLM products"
COPY --from=build /opt/driftline /opt/driftline
# Group 0 may write too, for clusters that choose the user themselves.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp driftline \
    && mkdir -p /driftline/driftline-data \
    && chown 10001:0 /driftline/driftline-data \
    && chmod 770 /driftline/driftline-data
ENV PATH=/opt/driftline/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1
# Every command finds ./driftline.yaml and ./driftline-data here without options.
WORKDIR /driftline
USER 10001:10001
EXPOSE 8470
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/healthz', timeout=5)"]
ENTRYPOINT ["driftline"]
CMD ["serve", "--host", "0.0.0.0"]
