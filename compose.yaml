# The service on Postgres, with two workers. Put the variables in .env: see docs/service.md.
x-regreen: &regreen
  build: .
  env_file: .env
  environment:
    REGREEN_DATABASE_URL: postgresql://regreen:${POSTGRES_PASSWORD:?set it in .env}@database/regreen
  depends_on:
    database:
      condition: service_healthy
  cap_drop: [ALL]
  restart: unless-stopped

services:
  serve:
    <<: *regreen
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:8080:8080"] # for a proxy that ends TLS
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

  worker:
    <<: *regreen
    command: [worker]
    deploy:
      replicas: 2
    volumes: ["caches:/state"]
    # Docker's default profiles forbid the namespaces that bubblewrap confines a project's code in.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: regreen
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, regreen]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  caches:
  database:
