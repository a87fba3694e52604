# Two API processes and two workers that share PostgreSQL and one volume:
#   POSTGRES_PASSWORD=... docker compose --file docker-compose.scale.yml up
name: evenhand-scale

x-evenhand: &evenhand
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    EVENHAND_DATABASE_URL: postgresql://evenhand@postgres/evenhand
    # Apart from the URL, so that the password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a POSTGRES_PASSWORD}
    # Each is passed on if it is set where Compose runs.
    EVENHAND_API_KEY:
    EVENHAND_OIDC_ISSUER:
    EVENHAND_OIDC_CLIENT_ID:
    EVENHAND_OIDC_CLIENT_SECRET:
    EVENHAND_OIDC_ROLES:
    EVENHAND_ALLOW_GROUP_AWARE:
    EVENHAND_MAX_ATTRIBUTE_USE:
    EVENHAND_REQUIRE_APPROVAL:
    EVENHAND_RETENTION_DAYS:
    EVENHAND_SENSITIVE_RETENTION_DAYS:
    EVENHAND_WEBHOOK_URL:
    EVENHAND_WEBHOOK_SECRET:
    EVENHAND_MAX_UPLOAD_BYTES:
    EVENHAND_MAX_UNPACKED_BYTES:
    EVENHAND_MAX_UNPACKED_RATIO:
    EVENHAND_MAX_MODEL_BYTES:
    EVENHAND_MAX_COLUMNS:
    EVENHAND_MAX_CELL_BYTES:
    EVENHAND_MAX_HEADER_BYTES:
    EVENHAND_MAX_SHEET_CELLS:
    EVENHAND_MAX_JSON_BYTES:
    EVENHAND_MAX_RECORDS:
    EVENHAND_MAX_GROUPS:
    EVENHAND_MAX_AUDIT_CELLS:
    EVENHAND_MAX_CATEGORIES:
    EVENHAND_MAX_QUEUED_JOBS:
    EVENHAND_MAX_JOB_SECONDS:
  volumes:
    - data:/var/lib/evenhand

services:
  api-1:
    <<: *evenhand
    command: ["evenhand", "serve", "--no-worker"]
    ports:
      - "127.0.0.1:8000:8000"

  api-2:
    <<: *evenhand
    command: ["evenhand", "serve", "--no-worker"]
    ports:
      - "127.0.0.1:8001:8000"

  worker:
    <<: *evenhand
    command: ["evenhand", "worker"]
    healthcheck:
      disable: true  # the image's check asks the API, which a worker lacks
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    command: ["postgres", "-c", "max_connections=200"]
    restart: unless-stopped
    environment:
      POSTGRES_USER: evenhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a POSTGRES_PASSWORD}
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "evenhand"]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  data:
  postgres:
