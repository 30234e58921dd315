# The service and its workers. Add the toolchains that your projects' tests need: docs/service.md
FROM python:3.12-slim-trixie

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[service,models]" \
    && useradd --create-home --uid 1000 regreen \
    && install --directory --owner regreen --mode 700 /state

USER regreen
WORKDIR /home/regreen
ENV REGREEN_HOME=/state
VOLUME /state
EXPOSE 8080
ENTRYPOINT ["tini", "--", "regreen"]
CMD ["serve", "--host", "0.0.0.0"]
