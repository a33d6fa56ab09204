# Three replicas on PostgreSQL, behind nginx. docs/operating/deployment.md says how to start it.
name: toolrack

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolrack
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 16}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toolrack]
      interval: 2s
      retries: 30

  toolrack:
    build: ..
    restart: unless-stopped
    deploy:
      replicas: 3
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      TOOLRACK_DB: postgres://toolrack:${POSTGRES_PASSWORD}@postgres/toolrack
      TOOLRACK_TOKEN: ${TOOLRACK_TOKEN:?make one with openssl rand -hex 32}
      TOOLRACK_KEY: ${TOOLRACK_KEY:?make one with openssl rand -hex 32}
      TOOLRACK_PUBLIC_URL: ${TOOLRACK_PUBLIC_URL:-http://localhost:7070}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    stop_grace_period: 35s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  nginx:
    image: nginx:1.28
    restart: unless-stopped
    depends_on: [toolrack]
    ports:
      - 127.0.0.1:7070:8080
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro

volumes:
  postgres:
