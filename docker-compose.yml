# Rankwell in production. Before the first `docker compose up`:
#     echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env

x-rankwell: &rankwell
  build: .
  init: true
  restart: unless-stopped
  environment:
    RANKWELL_DATABASE_URL: postgresql://rankwell@postgres/rankwell
    RANKWELL_BROKER_URL: redis://redis:6379/0
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a password in .env, as the top of docker-compose.yml shows}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1} # the proxies whose X-Forwarded-* headers are believed
    RANKWELL_LOG_FORMAT: ${RANKWELL_LOG_FORMAT:-}
    RANKWELL_LOG_LEVEL: ${RANKWELL_LOG_LEVEL:-}
    HF_TOKEN: ${HF_TOKEN:-}
    RANKWELL_TRAINING: ${RANKWELL_TRAINING:-true} # false leaves training to workers on other machines
    RANKWELL_LAUNCHER: ${RANKWELL_LAUNCHER:-} # for several GPUs; see docs/deployment.md
    RANKWELL_ENDPOINTS: ${RANKWELL_ENDPOINTS:-} # a path in the containers; see docs/generating.md
    RANKWELL_SCORER_BACKBONES: ${RANKWELL_SCORER_BACKBONES:-}
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-checked: &checked
  interval: 20s
  timeout: 15s
  retries: 3
  start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: rankwell
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image sets up a new database, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rankwell]
      interval: 3s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""] # nothing to keep: queued jobs are announced again from the database
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 30

  migrate:
    <<: *rankwell
    command: [rankwell, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *rankwell
    command: [rankwell, web, --host, 0.0.0.0, --port, "8000"]
    ports:
      - "8000:8000"
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *rankwell
    command: [rankwell, worker]
    healthcheck:
      <<: *checked
      test: [CMD, rankwell, health, worker]

  beat:
    <<: *rankwell
    command: [rankwell, beat]
    healthcheck:
      <<: *checked
      test: [CMD, rankwell, health, beat]

  scorer:
    <<: *rankwell
    command: [rankwell, scorer, --host, 0.0.0.0]
    hostname: scorer # the name that it gives the web app
    healthcheck:
      <<: *checked
      test: [CMD, rankwell, health, scorer]

volumes:
  data:
  postgres:
